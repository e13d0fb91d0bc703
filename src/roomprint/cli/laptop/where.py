"""`where`: locate this computer, once or as it moves."""

import gc
import json
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from roomprint.cli.laptop.home import NOTHING_LEARNED, existing_site, last_learned, ready_model
from roomprint.cli.laptop.options import HOME, DeviceOption, IntervalOption, RadioOption, SiteOption
from roomprint.cli.stores import Data, Json
from roomprint.core.errors import RoomprintError
from roomprint.core.names import identity
from roomprint.scanner.command import device_name

if TYPE_CHECKING:
    from roomprint.core.fix import Fix
    from roomprint.model import Model

log = logging.getLogger(__name__)


def where(
    watch: Annotated[bool, typer.Option("--watch", help="Keep tracking, and print each change.")] = False,
    as_json: Json = False,
    interval: IntervalOption = 5,
    radio: RadioOption = None,
    device: DeviceOption = None,
    site_name: SiteOption = HOME,
    data: Data = None,
) -> None:
    """Say which room this computer is in."""
    with _starting():
        from concurrent.futures import ThreadPoolExecutor

        from roomprint.scanner import Scanner
        from roomprint.store import Store
        from roomprint.store.records import flatten

        with Store(data) as store, ThreadPoolExecutor(1) as background:
            site = existing_site(store, site_name)
            if not (last_scan := last_learned(site)[1]) and site.model_file() is None:  # a layout alone gives one
                raise RoomprintError(NOTHING_LEARNED)
            loading = background.submit(ready_model, site)  # while the radio scans
            scans = Scanner(radio or last_scan or ["wifi"]).watch(interval)
            heard, model = next(scans), loading.result()
    if set(map(identity, flatten(heard))).isdisjoint(map(identity, model.emitters)):
        log.info("No emitter in range is one of the survey's, which have ids like %r.", model.emitters[0])
    if not watch:
        print(_present(model, model.locate(flatten(heard), device_name(device)), as_json))
        return
    tracker, shown = model.tracker(device_name(device)), None
    with suppress(KeyboardInterrupt):
        while True:
            fix = tracker.update(flatten(heard), time.monotonic())
            if as_json or shown != (shown := fix.room or _describe(model, fix)):
                print(("" if as_json else time.strftime("%H:%M:%S  ")) + _present(model, fix, as_json), flush=True)
            heard = next(scans)


@contextmanager
def _starting() -> Iterator[None]:
    """Imports make many objects and no garbage. Searching them, also at exit, would be a third of a quick command."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _present(model: "Model", fix: "Fix", as_json: bool) -> str:
    if not as_json:
        return _describe(model, fix)
    answer: dict[str, Any] = {name: getattr(fix, name) for name in model.columns}
    return json.dumps(answer | {"rooms": dict(fix.rooms), "time": time.time()}, ensure_ascii=False)


def _describe(model: "Model", fix: "Fix") -> str:
    certainty = "the only room learned" if len(model.rooms) == 1 else f"{min(fix.probability or 0, 0.99):.0%} sure"
    parts = [] if fix.room is None else [f"{fix.room} ({certainty})"]
    parts += [] if fix.x is None else [f"x {fix.x:.1f}, y {fix.y:.1f}, within {fix.radius:.1f} m"]
    parts += [f"{name} {value}" for name in ("floor", "building") if (value := getattr(fix, name)) is not None]
    return ", ".join(parts) or "unknown"
