teach: &told_a_room
  target: &room_sensor
    entity:
      integration: roomprint
      domain: sensor
  fields:
    room:
      required: true
      example: Kitchen
      selector:
        area:
correct: *told_a_room
undo_correction:
  target: *room_sensor
