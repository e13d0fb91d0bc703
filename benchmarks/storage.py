"""How many bytes a raw scan takes, all told. The scans are simulated.

python benchmarks/storage.py [--database URL]    # an empty PostgreSQL database
"""

import argparse
import tempfile

import numpy as np
import sqlalchemy as sa

from roomprint.core.fix import Fix
from roomprint.store import Store
from roomprint.store.tracks.devices import Devices
from roomprint.store.tracks.history import History

TAGS, ROUNDS, GATEWAYS, HEARD = 100, 500, 45, 33


def size(store: Store) -> int:
    if store.folder:
        return store.database.bytes_used()[0]
    with store.database.reading() as connection:
        return int(connection.execute(sa.text("SELECT pg_database_size(current_database())")).scalar_one())


def measure(store: Store, decimals: int) -> float:
    site, rng = store.add_site(f"ward-{decimals}"), np.random.default_rng(0)
    tags = [f"tag {number}" for number in range(TAGS)]
    gateways = np.array([f"ac:23:3f:c0:00:{number:02x}" for number in range(GATEWAYS)])
    before = size(store)
    for time in (1.7e9 + 5.001 * np.arange(ROUNDS)).tolist():
        rows = []
        for tag in tags:
            levels = rng.uniform(-95, -40, HEARD).round(decimals).tolist()
            heard = dict(zip(rng.permutation(gateways)[:HEARD].tolist(), levels, strict=True))
            chances = sorted(rng.dirichlet([9, 1, 0.3]).tolist(), reverse=True)
            rooms = tuple(zip((f"room {number}" for number in rng.permutation(40)), chances, strict=False))
            x, y, radius = rng.uniform(1, 80, 3).tolist()
            fix = Fix(True, *rooms[0], x=x, y=y, floor=2, radius=radius / 10, rooms=rooms)
            stored = {"device": tag, "time": time, "received": time, "digest": int(rng.integers(2**63)), "version": 40}
            rows.append(stored | {"readings": {"bluetooth": heard}, "fix": fix})
        with store.database.writing() as connection:
            Devices(site).lock(connection, tags, tags)
            History(site).add_scans(connection, rows)
    return (size(store) - before) / (TAGS * ROUNDS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database")
    with tempfile.TemporaryDirectory() as folder, Store(folder, parser.parse_args().database) as opened:
        print(f"whole dB: {measure(opened, 0):.0f} bytes a scan")
        print(f"finer levels: {measure(opened, 2):.0f} bytes a scan")
