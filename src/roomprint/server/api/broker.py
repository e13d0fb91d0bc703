"""The MQTT broker, which all sites share."""

from fastapi import Request
from pydantic import Field

from roomprint.server.api.base import Owner, keyed_router
from roomprint.server.api.schemas.base import Reply
from roomprint.server.http.gate import Refused
from roomprint.server.mqtt.address import Address
from roomprint.server.mqtt.choice import BrokerChoice, Origin
from roomprint.store.values import Strict

router = keyed_router("server", "/v1")


class NewBroker(Strict):
    url: str = Field(max_length=1000, description="As for --mqtt")
    password: str | None = Field(None, max_length=1000)


class BrokerState(Reply):
    url: str | None = Field(description="Without the password")
    origin: Origin | None = Field(description="Where it was set")
    connected: bool | None = Field(description="Null in a process that does not lead")
    problem: str | None


@router.get("/broker")
def get_broker(_: Owner, request: Request) -> BrokerState:
    """Only for the owner."""
    choice: BrokerChoice = request.app.state.broker
    address, origin = choice.current()
    connection = choice.connection if choice.connection and choice.connection.address == address else None
    return BrokerState(
        url=address.url() if address else None,
        origin=origin,
        connected=connection.up if connection else None,
        problem=connection.problem if connection else None,
    )


@router.put("/broker")
def set_broker(hub: Owner, request: Request, body: NewBroker) -> BrokerState:
    """Use this broker from now on. Only for the owner."""
    _changeable(request).choose(Address.parse(body.url, body.password))
    return get_broker(hub, request)


@router.delete("/broker", status_code=204)
def forget_broker(_: Owner, request: Request) -> None:
    """Leave the broker that was set here, and clear this server's topics on it. Only for the owner."""
    _changeable(request).choose(None)


def _changeable(request: Request) -> BrokerChoice:
    choice: BrokerChoice = request.app.state.broker
    if choice.fixed:
        raise Refused(409, "The server was started with a broker. To set it here, start it without --mqtt.")
    return choice
