"""roomprint through the real Home Assistant that `.ci/run` installs, with `roomprint serve` and simulated proxies.

python benchmarks/home_assistant.py                       # how soon a walk shows, and what the integration costs
python benchmarks/home_assistant.py WALK --survey FILE    # a recorded home, replayed at its own pace
python benchmarks/home_assistant.py WALK --layout FILE --detections FILE    # the same, with motion sensors
"""

import argparse
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from runpy import run_path
from typing import Any, NamedTuple

import httpx

import roomprint
from roomprint import formats
from roomprint.store import Store
from roomprint.store.access.keys import Keys

Assistant = run_path(str(Path(__file__).parents[1] / "tests/server/home_assistant/driver.py"))["Assistant"]
ROOMPRINT = [sys.executable, "-m", "roomprint"]
TAG, SENSOR = "AC:23:3F:A0:00:01", "sensor.replayed_room"
IRK = "00112233445566778899aabbccddeeff"
PATIENCE = 20.0  # seconds, after which a walk counts as missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("walk", nargs="?", type=Path, help="scans of one device by receivers, with times and rooms")
    parser.add_argument("--survey", type=Path, help="to teach first")
    parser.add_argument("--layout", type=Path, help="with the rooms of the receivers and of any motion sensors")
    parser.add_argument("--detections", type=Path, help="of those sensors, during the walk")
    parser.add_argument("--walks", type=int, default=9, help="between six rooms with a proxy each")
    parser.add_argument("--proxies", type=int, default=20)
    parser.add_argument("--devices", type=int, default=300, help="that every proxy hears once a second")
    parser.add_argument("--enrolled", type=int, default=10, help="of those devices")
    parser.add_argument("--seconds", type=float, default=10, help="for each measure of CPU time")
    options = parser.parse_args()
    if options.walk and not (options.survey or options.layout):
        parser.error("a walk needs --survey or --layout")
    if options.detections and not options.layout:
        parser.error("--detections needs --layout")
    simulated = [walking] * bool(options.walks) + [listening] * bool(options.seconds)
    for measure in [replaying] if options.walk else simulated:
        with ExitStack() as stack:
            measure(start(stack), options)


class Setup(NamedTuple):
    assistant: Any
    url: str
    key: str
    data: Path

    def connect(self, **answers: object) -> None:
        self.assistant.connect(self.url, self.key, **answers)

    def get(self, path: str) -> Any:
        headers = {"Authorization": f"Bearer {self.key}"}
        url = f"{self.url}/v1/sites/home/{path}"
        return httpx.get(url, headers=headers, timeout=600, trust_env=False).raise_for_status().json()


def start(stack: ExitStack) -> Setup:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    with Store(folder / "data") as store:
        key = Keys(store.database).add_usual(store.add_site("home").id)["admin_key"]
    command = [*ROOMPRINT, "serve", "--data", folder / "data", "--port", "0"]
    server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    stack.callback((assistant := Assistant(folder)).stop)
    url = next(found[1] for line in server.stderr if (found := re.search(r"Serving (\S+)", line)))
    return Setup(assistant, url, key, folder / "data")


def replaying(setup: Setup, options: argparse.Namespace) -> None:
    """The room sensor is read when the next scan is due, so any further delay counts against it."""
    assistant, walk = setup.assistant, roomprint.read(options.walk)
    survey = roomprint.read(options.survey) if options.survey else None
    layout = formats.read_layout(options.layout) if options.layout else None
    rooms = {emitter.id: emitter.room for emitter in layout.emitters} if layout else loudest_rooms(survey)
    scans = [{receiver: scan[receiver] for receiver in scan if receiver in rooms} for scan in walk.dicts()]
    fixes = roomprint.fit(survey, layout=layout).track(walk, live=True, detections=options.detections)
    answers = {
        "loudest receiver": [rooms.get(max(scan, key=scan.get, default="")) for scan in scans],
        "the library, live": [fix.room for fix in fixes],
    }

    sources = assistant.build(list(rooms), areas=rooms)
    if survey:
        teach(setup, survey, sources)
    for sensor in layout.sensors if options.detections else ():
        assistant.motion(sensor.room, "off", name=sensor.id)
    assistant.replay(TAG, [(0, 0, scans[0])], SENSOR)  # so that the tag is there to be chosen
    setup.connect(devices=[TAG.lower()])
    if not wait(lambda: setup.get("model")["state"] == "ready" and assistant.state(SENSOR), 600):
        sys.exit("The server made no model.")
    time.sleep(3)
    motions = motions_during(walk, layout, options.detections) if options.detections else []
    answers["Home Assistant's room sensor"] = assistant.replay(TAG, timed(walk, scans), SENSOR, motions)

    print(f"{len(walk)} scans of {len(rooms)} receivers, with {changes(walk.room)} changes of room")
    for name, given in answers.items():
        wrong = statistics.fmean(room != true for room, true in zip(given, walk.room, strict=True))
        print(f"{name:30}{wrong:6.1%} wrong{changes(given):5} changes")


def timed(walk: roomprint.Scans, scans: list[dict[str, float]]) -> list[tuple[float, float, dict[str, float]]]:
    """Each scan with its start and its end, in seconds since the first."""
    starts = (walk.time - walk.time[0]).tolist()
    interval = statistics.median(later - earlier for earlier, later in pairwise(starts))
    ends = [min(start + interval, following) for start, following in pairwise([*starts, math.inf])]
    return list(zip(starts, ends, scans, strict=True))


def motions_during(walk: roomprint.Scans, layout: roomprint.Layout, file: Path) -> list[tuple[float, str, str, str]]:
    """Each change of a sensor: its second since the first scan, its room, its state and its name."""
    detections = formats.read_detections(file)
    rooms = {sensor.id: sensor.room for sensor in layout.sensors}
    return [
        (when - walk.time[0], rooms[sensor], "on" if on else "off", sensor)
        for when, sensor, on in zip(detections.time, detections.sensor, detections.on, strict=True)
        if when <= walk.time[-1]
    ]


def loudest_rooms(survey: roomprint.Scans) -> dict[str, str]:
    """Each receiver is taken to be in the room where it is loudest on average."""
    levels: dict[str, dict[str, list[float]]] = {}
    for scan, room in zip(survey.dicts(), survey.room, strict=True):
        for receiver, level in scan.items():
            levels.setdefault(receiver, {}).setdefault(room, []).append(level)
    return {name: max(heard, key=lambda room: statistics.fmean(heard[room])) for name, heard in levels.items()}


def teach(setup: Setup, survey: roomprint.Scans, sources: dict[str, str]) -> None:
    table = setup.data.with_name("survey.csv")
    formats.write_scans(replace(survey, emitters=tuple(sources[name].lower() for name in survey.emitters)), table)
    subprocess.run([*ROOMPRINT, "site", "learn", "home", table, "--data", setup.data], check=True)


def changes(rooms: Iterable[str | None]) -> int:
    return sum(before != after for before, after in pairwise(rooms))


def walking(setup: Setup, options: argparse.Namespace) -> None:
    assistant = setup.assistant
    rooms, chance, delays = [f"Room {number}" for number in range(6)], random.Random(0), []
    assistant.build(rooms)
    assistant.place("phone", room := rooms[0], irk=IRK)
    wait(assistant.heard)
    assistant.answer(assistant.flow("private_ble_device")["flow_id"], {"irk": IRK})
    assistant.name_device("private_ble_device", "Phone")
    setup.connect()
    if not wait(lambda: assistant.state("sensor.phone_room") in rooms, 180):
        sys.exit("The phone was never located.")
    for _ in range(options.walks):
        time.sleep(chance.uniform(1, 3))
        room = chance.choice([other for other in rooms if other not in (room, assistant.state("sensor.phone_room"))])
        entered = assistant.place("phone", room, irk=IRK, rotate=False)
        shown = wait(lambda room=room: assistant.state("sensor.phone_room") == room)
        history = assistant.history("sensor.phone_room")
        delays.append(min(t for t, state in history if t > entered and state == room) - entered if shown else PATIENCE)
    print(
        f"{len(delays)} simulated walks into another room: shown after {statistics.median(delays):.1f} s at the median"
    )
    print(f"the slowest after {max(delays):.1f} s; {delays.count(PATIENCE)} not within {PATIENCE:g} s")


def listening(setup: Setup, options: argparse.Namespace) -> None:
    assistant = setup.assistant

    def share_of_a_core() -> float:
        began, used = time.monotonic(), assistant.cpu()
        time.sleep(options.seconds)
        return (assistant.cpu() - used) / (time.monotonic() - began)

    rooms = [f"Room {number}" for number in range(options.proxies)]
    addresses = [f"AC:23:3F:00:{number // 256:02X}:{number % 256:02X}" for number in range(options.devices)]
    assistant.build(rooms, interval=1.0)
    for number, address in enumerate(addresses):
        assistant.place(address, rooms[number % len(rooms)], address=address)
    assistant.everywhere()
    time.sleep(2)
    without = share_of_a_core()
    setup.connect(devices=addresses[: options.enrolled])
    wait(lambda: any(state["state"] in rooms for state in assistant.states().values()), 60)
    time.sleep(2)
    cost = share_of_a_core() - without
    print(f"{options.proxies} simulated proxies hear {options.devices} devices, {options.enrolled} of them enrolled")
    print(f"the integration costs Home Assistant {cost:.1%} of a core, beside {without:.1%} for the proxies")


def wait(condition: Callable[[], object], seconds: float = PATIENCE) -> bool:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        if condition():
            return True
        time.sleep(0.2)
    return False


if __name__ == "__main__":
    main()
