"""Whether a site that learns from use drifts or grows over a simulated year: `python benchmarks/year.py`.

A flat is taught once, with 20 scans a room. Two people then walk in it, and a third phone lies on one shelf all year.
Every second month an access point is replaced by one of another power, and in May a client sends nonsense. Scans go
through the server's intake and store, and are purged as usual. Each month a further walk, never learned from, is
located with the site's model and with the one that was taught.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from roomprint import Model, Scans
from roomprint.learning.sites import learn_from_use, refit
from roomprint.server.live.intake import Intake
from roomprint.server.live.site import LiveSite
from roomprint.simulation import Building
from roomprint.store import Record, Site, Store
from roomprint.store.knowledge.experience import Experiences
from roomprint.store.tracks.history import History

YEAR, INTERVAL = 365 * 86_400.0, 5.0
NONSENSE_MONTH = 5


@dataclass
class Flat:
    building: Building
    successors: dict[str, tuple[str, float]] = field(default_factory=dict)  # each one's id, and its gain in dB
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def heard(self, scans: Scans) -> Iterator[dict[str, float]]:
        for scan in scans.dicts():
            now = [self.successors.get(emitter, (emitter, 0.0)) for emitter in scan]
            yield {id: dbm + gain for (id, gain), dbm in zip(now, scan.values(), strict=True)}

    def use(self, count: int, nonsense: bool) -> dict[str, list[dict[str, float]]]:
        building, rng = self.building, self.rng
        sent = {f"phone {n}": building.walk(count, interval=INTERVAL, stay=60, seed=rng.integers(1e9)) for n in (1, 2)}
        sent["shelf"] = building.scan(np.full(count, 1.0), 5.8, seed=rng)  # by a wall
        heard = {device: list(self.heard(scans)) for device, scans in sent.items()}
        if nonsense:
            heard["nonsense"] = [{id: rng.uniform(-95, -30) for id in scan} for scan in heard["phone 1"]]
        return heard

    def right(self, model: Model) -> float:
        truth = self.building.survey(sessions=1, points=60, scans=1, seed=99)
        return float(np.mean(model.locate_all(Scans.from_dicts(list(self.heard(truth)))).room == truth.room))


def send(site: Site, heard: dict[str, list[dict[str, float]]], now: float) -> None:
    records = [
        Record(device, now - INTERVAL * back, {"wifi": scan})
        for device, scans in heard.items()
        for back, scan in enumerate(reversed(scans))
    ]
    live = LiveSite.of(site)
    with site.database.writing() as connection:
        Intake(connection, live, None, now).take(records)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2, help="of learning, in each month")
    parser.add_argument("--scans", type=int, default=500, help="from each device, in each round")
    parser.add_argument("--emitters", type=int, default=12)
    parser.add_argument("--still", action="store_true", help="replace no access point")
    options = parser.parse_args()
    flat, start = Flat(Building(rooms=8, emitters=options.emitters)), time.time() - YEAR
    with tempfile.TemporaryDirectory() as folder, Store(folder) as store:
        site = store.add_site("flat")
        site.survey.extend(flat.building.survey(sessions=1).with_columns(x=None, y=None, time=None))
        model = taught = refit(site)
        assert model and taught
        print("| Month | Right, as taught | Right, learning | Scans kept | Experience, kB | Model, kB |")
        print("|---|---|---|---|---|---|")
        for month in range(1, 13):
            if month % 2 == 0 and not options.still:
                old = flat.building.emitters[(month // 2 - 1) % 4]
                flat.successors[old] = f"new in month {month}", flat.rng.uniform(-6, 6)
            for turn in range(1, options.rounds + 1):
                now = start + YEAR * (month - 1 + turn / options.rounds) / 12
                send(site, flat.use(options.scans, month == NONSENSE_MONTH), now)
                model = learn_from_use(site, now) or model
                History(site).purge(site.status().settings, now)
            kept, size = Experiences(site).progress().summary.scans, len(Experiences(site).file()[0])
            sizes = f"{kept} | {size / 1e3:.0f} | {len(model.to_bytes()) / 1e3:.0f}"
            print(f"| {month} | {flat.right(taught):.0%} | {flat.right(model):.0%} | {sizes} |", flush=True)


if __name__ == "__main__":
    main()
