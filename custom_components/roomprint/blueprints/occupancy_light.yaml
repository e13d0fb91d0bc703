blueprint:
  name: Light a room while it is occupied
  description: Turns lights on when somebody enters a room, and off when the last one has left.
  domain: automation
  input:
    occupancy:
      name: Room
      description: The room's occupancy sensor
      selector:
        entity:
          filter:
            domain: binary_sensor
            device_class: occupancy
    lights:
      name: Lights
      selector:
        target:
          entity:
            domain: light
    delay:
      name: Delay
      description: How long the lights stay on in the empty room
      default: 15
      selector:
        number:
          min: 0
          max: 3600
          unit_of_measurement: seconds

mode: queued

triggers:
  # Only from "off": a restart at night must not light the bedroom.
  - trigger: state
    id: "on"
    entity_id: !input occupancy
    from: "off"
    to: "on"
  # From any state: the room may have been left while its sensor was unavailable.
  - trigger: state
    id: "off"
    entity_id: !input occupancy
    to: "off"
    for:
      seconds: !input delay

actions:
  - action: light.turn_{{ trigger.id }}
    target: !input lights
