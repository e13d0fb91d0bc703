DOMAIN = "roomprint"

CONF_ADD_ON = "add_on"  # the slug of the add-on that runs the server, if one does
CONF_SENSORS = "sensors"  # whether each motion sensor is used, by its id in the entity registry
