"""A site as a running server has it in memory."""

from dataclasses import InitVar, dataclass, field
from functools import partial
from typing import Self

from roomprint.core.fix import Fix
from roomprint.core.readings import Scan
from roomprint.model import Model
from roomprint.server.live.receivers import Receivers
from roomprint.server.live.receivers.receiver import Receiver
from roomprint.server.live.receivers.resolver import Resolver
from roomprint.server.live.sensors import Sensors
from roomprint.server.live.silence.absence import Absence
from roomprint.server.live.silence.listening import Listening
from roomprint.server.live.silence.uptime import Uptime
from roomprint.store import Site
from roomprint.store.directory import Basis
from roomprint.store.edits import trail
from roomprint.store.site import Status
from roomprint.store.states import State
from roomprint.store.tracks.devices import Roster


@dataclass
class RememberedReceivers:
    known: list[Receiver] = field(default_factory=list)
    silent: dict[str, float] = field(default_factory=dict)  # since when, for each that has had its event


RECEIVERS = State("receivers", RememberedReceivers)


@dataclass(eq=False)
class LiveSite:
    store: Site
    status: Status
    uptime: InitVar[Uptime]
    remembered: InitVar[list[Receiver]]
    model: Model | None = None
    trouble: str | None = None  # why the stored model could not be loaded
    devices: Roster = field(default_factory=Roster)
    receivers: Receivers = field(init=False)
    listening: Listening = field(init=False)
    sensors: Sensors = field(default_factory=Sensors)
    resolver: Resolver = field(default_factory=partial(Resolver, {}))
    loaded: float | None = None  # Status.fitted when the model was last read
    fitted_on: Basis = field(default_factory=Basis)  # Status.fitted_on of that model
    rooms_checked: object = None  # what the site was like when its devices' rooms were last checked
    roster: int = -1  # Status.roster when the devices were last read

    def __post_init__(self, uptime: Uptime, remembered: list[Receiver]) -> None:
        self.receivers = Receivers(self.name, self.devices, remembered)
        self.listening = Listening(uptime, self.receivers)

    @classmethod
    def of(cls, site: Site) -> Self:
        """For taking scans in without a server. It has no model, devices or receivers."""
        return cls(site, site.status(), Uptime(site.database), [])

    @property
    def name(self) -> str:
        return self.store.name

    @property
    def rooms(self) -> list[str]:
        """Those that the model tells apart, under the names that they have now."""
        edits = trail.of(self.status)
        now = (edits.room(room, self.fitted_on) for room in (self.model.rooms if self.model else ()))
        return sorted(set(filter(None, now)))

    def locate(self, scan: Scan, device: str | None = None) -> Fix | None:
        """The model's answer for one scan, in today's names."""
        fix = self.model.locate(scan, device) if self.model else None
        return trail.of(self.status).fix(fix, self.fitted_on)

    def absence(self, now: float) -> Absence:
        return Absence(self.status.settings, self.listening, now)
