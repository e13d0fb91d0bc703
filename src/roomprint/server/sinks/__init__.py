"""Where events go. A new sink is one module and one line here. Sinks run only in the process that leads."""

from roomprint.server.live.leading import Companion
from roomprint.server.mqtt.detections import DetectionTopics
from roomprint.server.sinks import webhooks
from roomprint.server.sinks.base import MqttSink
from roomprint.server.sinks.events import EventTopics
from roomprint.server.sinks.homeassistant import HomeAssistant

# Each is awaited with the hub until it is cancelled, and started again if it fails.
SINKS: tuple[Companion, ...] = (webhooks.run,)

# Each is made while the server has a broker.
MQTT_SINKS: tuple[type[MqttSink], ...] = (HomeAssistant, EventTopics, DetectionTopics)
