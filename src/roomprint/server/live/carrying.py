"""Which of a person's devices speaks for them, and whether a silent device has left its room."""

from collections.abc import Collection, Sequence

from roomprint.store.tracks.devices import Device

CARRIED_SECONDS = 120.0  # a device that moved this soon before it fell silent was being carried
FAINT_DBM = -85.0  # a device whose loudest reading is below this is at the edge of the receivers' range
LOST_CARRIED_SECONDS = 15.0
LOST_STILL_SECONDS = 60.0  # a sleeper may just have turned over on it
LOST_GAPS = 3.0  # of its longest recent gap between scans


def is_lost(device: Device, silence: float) -> bool:
    """Whether its room should no longer count on it. That is sooner than `away`, which may lock a door."""
    if device.status == "away":
        return True
    if not device.by_receivers:  # a phone that scans by itself pauses when it likes
        return False
    just_entered = (device.seen or 0) - (device.since or 0) <= LOST_STILL_SECONDS
    least = LOST_CARRIED_SECONDS if just_entered or _was_carried(device) else LOST_STILL_SECONDS
    return silence > max(least, LOST_GAPS * max(device.gaps, default=0))


def by_carrying(own: Sequence[Device], lost: Collection[str]) -> list[Device]:
    """A person's devices, first the one that moved last. One that is `lost` counts only if they left with it."""
    heard = [device for device in own if device.name not in lost and device.status != "waiting"]

    def rank(device: Device) -> tuple[bool, float, bool, str]:
        telling = device in heard or _was_taken_away(device, heard)
        return telling, _moved(device), device.status == "located", device.name

    return sorted(own, key=rank, reverse=True)


def _was_taken_away(device: Device, heard: Sequence[Device]) -> bool:
    """One that fell silent where it lay has a flat battery. One that did so beside another was switched off."""
    beside = [other for other in heard if _room(other) and _room(other) == _room(device)]
    switched_off = any(_is_faint(other) or not _is_faint(device) for other in beside)
    return _was_carried(device) and not switched_off


def _was_carried(device: Device) -> bool:
    return _moved(device) > 0 and (device.seen or 0) - _moved(device) <= CARRIED_SECONDS


def _moved(device: Device) -> float:
    return device.moved or 0.0


def _is_faint(device: Device) -> bool:
    return device.loudest is not None and device.loudest < FAINT_DBM


def _room(device: Device) -> str | None:
    return device.fix.room if device.fix else None
