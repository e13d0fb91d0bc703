"""Frame times of the live view, with a crowd walking on one simulated floor.

A real server locates every scan, and headless Chromium draws without a GPU. At 60 frames a second a frame takes
16.7 ms. "CPU" is what the page's main thread used for each frame, which depends little on the machine's load.

    python benchmarks/page.py [--devices 500] [--rooms 200] [--seconds 15] [--pictures FOLDER]
"""

import argparse
import itertools
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx
import numpy as np
from playwright.sync_api import Page, expect, sync_playwright

from roomprint.core.layout import Layout
from roomprint.learning.sites import refit
from roomprint.simulation import Building
from roomprint.store import Site, Store
from roomprint.store.access.keys import Keys

INTERVAL = 2.0  # seconds between a device's scans
BATCHES = 8  # in each interval, so that the page never rests
STEPS = 60  # of each walk, which then turns round
WING, WING_PITCH = 88.0, 16.0  # metres: the simulated corridor is cut into wings, which fill the screen side by side
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

RECORD_FRAMES = """async ([seconds, panning]) => {
  const map = document.querySelector("[role=application]");
  const times = [await new Promise(requestAnimationFrame)];
  while (times.at(-1) - times[0] < 1000 * seconds) {
    const key = times.length % 120 < 60 ? "ArrowLeft" : "ArrowRight";
    if (panning) map.dispatchEvent(new KeyboardEvent("keydown", { key, shiftKey: true }));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def teach(site: Site, building: Building) -> None:
    def folded(x, y, west):
        return x - west // WING * WING, y + west // WING * WING_PITCH

    survey = building.survey()
    x, y = folded(survey.x, survey.y, survey.x)
    site.survey.extend(survey.with_columns(x=x, y=y))
    outlines = (
        replace(outline, points=tuple(folded(*point, min(outline.points)[0]) for point in outline.points))
        for outline in building.layout.outlines
    )
    site.set_layout(Layout(building.layout.doors, tuple(outlines)))
    refit(site)


@contextmanager
def serving(folder: str) -> Iterator[str]:
    command = [sys.executable, "-m", "roomprint", "serve", "--data", folder, "--port", "0", "--rate-limit", "1e6"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[1] for line in server.stderr if (found := re.search(r"Serving (\S+)", line)))
        finally:
            server.terminate()


class Crowd(threading.Thread):
    """Sends every device's next scan once an interval, and counts them."""

    def __init__(self, building: Building, devices: int, url: str, key: str) -> None:
        super().__init__()
        self.sent, self.stop = 0, threading.Event()
        self._http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60, trust_env=False)
        walks = (building.walk(STEPS, interval=INTERVAL, stay=20, seed=seed).dicts() for seed in range(devices))
        self._walks = [(f"Tag {number}", itertools.cycle(walk + walk[::-1])) for number, walk in enumerate(walks, 1)]

    def run(self) -> None:
        began = time.monotonic()
        for turn in itertools.count():
            if self.stop.wait(began + turn * INTERVAL / BATCHES - time.monotonic()):
                return
            scans = [{"device": name, "wifi": next(walk)} for name, walk in self._walks[turn % BATCHES :: BATCHES]]
            self._http.post("/v1/sites/-/scans", json=scans).raise_for_status()
            self.sent += len(scans)


def measure(name: str, page: Page, crowd: Crowd, given: argparse.Namespace, panning: bool = False) -> None:
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
    sent = crowd.sent
    frames = np.diff(page.evaluate(RECORD_FRAMES, [given.seconds, panning]))
    used = {metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]}
    seconds, (median, slow, worst) = frames.sum() / 1000, np.percentile(frames, [50, 99, 100])
    print(
        f"{name:10} {len(frames) / seconds:8.1f} {median:7.1f} ms {slow:7.1f} ms {worst:7.1f} ms"
        f" {1000 * used['TaskDuration'] / len(frames):7.1f} ms {(crowd.sent - sent) / seconds:8.0f}"
    )
    devtools.detach()
    if given.pictures:
        page.screenshot(path=given.pictures / f"{name}.png")


def watch(page: Page, crowd: Crowd, given: argparse.Namespace) -> None:
    expect(page.get_by_text(re.compile(r"^[\d,]+ devices in"))).to_be_visible(timeout=120_000)
    page.wait_for_timeout(2000 * INTERVAL)
    print(f"{'':10} frames/s {'median':>10} {'99 in 100':>10} {'worst':>10} {'CPU':>10}  scans/s")
    measure("plan", page, crowd, given)
    measure("panning", page, crowd, given, panning=True)
    for _ in range(4):
        page.get_by_role("button", name="Zoom in").click()
    measure("zoomed", page, crowd, given)  # with names, trails and uncertainties
    undrawn = {"outlines": [], "plans": [], "floors": []}  # told to the page alone, which spares a refit
    page.route("**/layout", lambda route: route.fulfill(json=route.fetch().json() | undrawn))
    page.reload()
    page.get_by_role("button", name="Diagram").click()
    measure("diagram", page, crowd, given)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--devices", type=int, default=500)
    parser.add_argument("--rooms", type=int, default=200)
    parser.add_argument("--seconds", type=float, default=15, help="of each of the four views")
    parser.add_argument("--pictures", type=Path, help="a folder for a screenshot of each")
    given = parser.parse_args()

    building = Building(given.rooms, 3 * given.rooms)
    with tempfile.TemporaryDirectory() as folder, Store(folder) as store:
        teach(site := store.add_site("benchmark"), building)
        secrets = Keys(store.database).add_usual(site.id)
        with serving(folder) as url, sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-gpu", *OFFLINE]
            )
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.goto(url)
            page.get_by_label("Or paste a link or a key").fill(secrets["read_key"])
            page.get_by_role("button", name="Sign in").click()
            crowd = Crowd(building, given.devices, url, secrets["scan_key"])
            crowd.start()
            try:
                watch(page, crowd, given)
            finally:
                crowd.stop.set()
                crowd.join()


if __name__ == "__main__":
    main()
