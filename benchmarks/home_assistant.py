"""How soon a walk shows in Home Assistant, and what the integration costs it: `python benchmarks/home_assistant.py`.

Starts `roomprint serve` and the real Home Assistant that `.ci/run` installs, with simulated proxies. No room is taught.
"""

import argparse
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from runpy import run_path
from typing import Any

from roomprint.store import Store
from roomprint.store.access.keys import Keys

Assistant = run_path(str(Path(__file__).parents[1] / "tests/server/home_assistant/driver.py"))["Assistant"]
IRK = "00112233445566778899aabbccddeeff"
PATIENCE = 20.0  # seconds, after which a walk counts as missed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--walks", type=int, default=9, help="between six rooms with a proxy each")
    parser.add_argument("--proxies", type=int, default=20)
    parser.add_argument("--devices", type=int, default=300, help="that every proxy hears once a second")
    parser.add_argument("--enrolled", type=int, default=10, help="of those devices")
    parser.add_argument("--seconds", type=float, default=10, help="for each measure of CPU time")
    options = parser.parse_args()
    for measure in [walking] * bool(options.walks) + [listening] * bool(options.seconds):
        with ExitStack() as stack:
            measure(*start(stack), options)


def start(stack: ExitStack) -> tuple[Any, Callable[[list[str] | None], None]]:
    """Home Assistant, and a function that sets up the integration for some devices, or else for those it suggests."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    with Store(folder / "data") as store:
        key = Keys(store.database).add_usual(store.add_site("home").id)["admin_key"]
    command = [sys.executable, "-m", "roomprint", "serve", "--data", folder / "data", "--port", "0"]
    server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    stack.callback((assistant := Assistant(folder)).stop)
    url = next(found[1] for line in server.stderr if (found := re.search(r"Serving (\S+)", line)))

    def connect(devices: list[str] | None) -> None:
        form = assistant.answer(assistant.flow("roomprint")["flow_id"], {"url": url, "api_key": key})
        assistant.answer(form["flow_id"], {"devices": devices} if devices else form["suggested"])

    return assistant, connect


def walking(assistant: Any, connect: Callable[[None], None], options: argparse.Namespace) -> None:
    rooms, chance, delays = [f"Room {number}" for number in range(6)], random.Random(0), []
    assistant.build(rooms)
    assistant.place("phone", room := rooms[0], irk=IRK)
    wait(assistant.heard)
    assistant.answer(assistant.flow("private_ble_device")["flow_id"], {"irk": IRK})
    assistant.name_device("private_ble_device", "Phone")
    connect(None)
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


def listening(assistant: Any, connect: Callable[[list[str]], None], options: argparse.Namespace) -> None:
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
    connect(addresses[: options.enrolled])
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
