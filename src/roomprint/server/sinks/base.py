"""What a sink on the MQTT broker is."""

from roomprint.server.live.hub import Hub, LiveSite
from roomprint.server.live.news import News
from roomprint.server.mqtt.connection import Connection
from roomprint.server.sources.base import Message


class MqttSink:
    """Publishes what happens on the sites that use the broker. It lives in the process that leads."""

    def __init__(self, hub: Hub, broker: Connection) -> None:
        self.hub, self.broker = hub, broker

    @property
    def sites(self) -> dict[str, LiveSite]:
        """Those that may be published."""
        return {name: site for name, site in self.hub.sites.items() if site.status.settings.mqtt}

    @property
    def topics(self) -> tuple[str, ...]:
        """Patterns of the messages that it wants."""
        return ()

    def on_event(self, news: News) -> None:
        """Something happened on one of `sites`."""

    def on_message(self, message: Message) -> None:
        """A message came on one of `topics`."""

    async def on_connect(self) -> None:
        """The connection was made, or made again. The broker may have lost what it retained."""

    def on_leave(self) -> None:
        """The server is about to leave this broker for good."""

    async def run(self) -> None:
        """Work of its own, until cancelled."""
