"""A server for a simulated office with people walking in it. Nothing is kept when it stops."""

import asyncio
import logging
import tempfile
import time
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from roomprint.core.layout import Emitter, Layout
from roomprint.learning.precompile import precompile
from roomprint.learning.sites import refit
from roomprint.server.live import control
from roomprint.server.live.hub import Hub
from roomprint.server.process.running import Options, serve
from roomprint.simulation import PHONES, Building
from roomprint.store import Record, Store
from roomprint.store.alerts.zones import Limit, Zones
from roomprint.store.knowledge.emitters import Emitters

log = logging.getLogger(__name__)

SITE = "simulated-office"
INTERVAL = 2.0  # seconds between a walker's scans
PAST_SECONDS = 1200.0  # walked before the start, so that there is a history to look at
PAST_STRIDE = 3  # of those scans, one in this many is sent
REPLACED_AFTER = 20.0  # seconds from the start, when an access point gives way to a louder one
SUCCESSOR, LOUDER_DB = "02:00:00:00:10:00", 4.0
EQUIPMENT = "Equipment"
ROOMS = (
    *("West hall", "Reception", "Kitchen", "Lounge", "Library"),
    *("East hall", "Workshop", "Store", "Meeting room", "Studio"),
    *("West landing", "Office 1", "Office 2", "Laboratory", "Archive"),
    *("East landing", "Office 3", "Office 4", "Board room", "Quiet room"),
)


@dataclass(frozen=True)
class Walker:
    name: str
    stay: float  # seconds in each room, roughly
    group: str = "People"
    leaves: float = float("inf")  # seconds after the start


WALKERS = (
    *(Walker(f"Phone {number}", stay) for number, stay in enumerate((20, 45, 70, 100, 140), 1)),
    Walker("Laptop", 300, EQUIPMENT),
    Walker("Tablet", 150, EQUIPMENT),
    Walker("Trolley", 30, EQUIPMENT),
    Walker("Visitor badge", 80, leaves=0),
)


class Office:
    def __init__(self) -> None:
        self._building = Building(len(ROOMS), 6 * len(ROOMS), floors=2)
        self._strolls = [self._building.stroll(INTERVAL, w.stay, seed) for seed, w in enumerate(WALKERS)]
        self._rng = np.random.default_rng(0)
        self._replaced = self._building.emitters[1]

    def teach(self, store: Store) -> None:
        building, site = self._building, store.add_site(SITE)
        named = dict(zip(building.rooms, ROOMS, strict=True))
        survey = building.survey(sessions=3, points=6, scans=4, devices=list(PHONES)[:3])
        rooms = np.array([named[room] for room in survey.room], object)
        site.survey.extend(survey.with_columns(room=rooms, time=survey.time - survey.time.max() + time.time() - 86_400))
        doors = tuple((named[a], named[b]) for a, b in building.layout.doors)
        outlines = tuple(replace(outline, room=named[outline.room]) for outline in building.layout.outlines)
        own = building.scan(*building.emitter_positions[: len(ROOMS) // 2].T)  # the others are the neighbours'
        places = zip(building.emitters, own.room, own.x.tolist(), own.y.tolist(), own.floor, strict=False)
        emitters = tuple(Emitter(id, named[room], x, y, int(floor)) for id, room, x, y, floor in places)
        site.set_layout(Layout(doors, outlines, emitters=emitters))
        Emitters(site).change({emitter.id: {"title": f"{emitter.room} access point"} for emitter in emitters})
        Zones(site).put_zone("Offices", [room for room in ROOMS if room.startswith("Office")])
        Zones(site).put_limit("Idle equipment", Limit(group=EQUIPMENT, seconds=180))
        Zones(site).put_limit("Crowded kitchen", Limit(room="Kitchen", at_most=2))
        refit(site)

    async def walk(self, hub: Hub) -> None:
        site, start = hub.sites[SITE], time.time()
        groups = {walker.name: walker.group for walker in WALKERS}
        await control.edit(hub, site, groups, lambda device: setattr(device, "group", groups[device.name]))
        past = np.arange(start - PAST_SECONDS, start, INTERVAL * PAST_STRIDE).tolist()
        await hub.submit(site, [record for then in past for record in self._step(start, then, PAST_STRIDE)])
        while True:
            await asyncio.gather(hub.submit(site, self._step(start, time.time(), 1)), asyncio.sleep(INTERVAL))

    def _step(self, start: float, now: float, stride: int) -> list[Record]:
        poses = [next(islice(stroll, stride - 1, None)) for stroll in self._strolls]
        scans = self._building.scan(*np.array(poses).T, seed=self._rng).dicts()
        for scan in scans:
            if now - start >= REPLACED_AFTER and self._replaced in scan:
                scan[SUCCESSOR] = scan.pop(self._replaced) + LOUDER_DB
        present = ((w, scan) for w, scan in zip(WALKERS, scans, strict=True) if now - start < w.leaves)
        return [Record(walker.name, now, {"wifi": scan}) for walker, scan in present]


def serve_demo(host: str, port: int) -> None:
    log.info("All data here is simulated. Learning the office; the first run on a computer also compiles.")
    with tempfile.TemporaryDirectory(prefix="roomprint-demo-") as folder, Store(folder) as store:
        office = Office()
        precompile()
        office.teach(store)
        log.info("In %d s an access point is replaced. Health shows it go, and the model heal.", REPLACED_AFTER)
        serve(store, Options(host, port), office.walk)
