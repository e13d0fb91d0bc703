"""Removing what is older than a site keeps, and raw scans for which the disk has no space."""

import logging
import math

import sqlalchemy as sa

from roomprint.store.alerts.events import KEPT_DAYS
from roomprint.store.engine.database import Database
from roomprint.store.engine.disk import Disk
from roomprint.store.engine.facts import Facts
from roomprint.store.engine.schema import changes, detections, devices, events, gaps, paces, scans, vocabularies
from roomprint.store.engine.upgrading import expire_copies
from roomprint.store.knowledge.survey import DAY
from roomprint.store.settings import Settings
from roomprint.store.tracks.paces import KEPT_SECONDS, unpacked

log = logging.getLogger(__name__)

LAST_SCANS = 500  # that never give way

_HORIZON = "scans kept from"
_BYTES_OF_A_SCAN = 150
_TOO_FEW_TO_MATTER = 0.1  # scans that take this share of the space that is to be free stay, until the disk is full


def purge(database: Database, site: int, settings: Settings, now: float) -> None:
    of_the_site = sa.select(devices.c.id).where(devices.c.site == site)
    with database.reading() as connection:
        ours = connection.scalars(of_the_site).all()
    cutoff = max(now - settings.scan_days * DAY, horizon(database, now))
    for device in ours:
        delete(database, scans, scans.c.device == device, scans.c.time < cutoff, scans.c.received < cutoff)
        _drop_vocabularies(database, device, cutoff)
    delete(database, paces, paces.c.device.in_(of_the_site), paces.c.time < max(cutoff, now - KEPT_SECONDS))
    _drop_latest_paces(database, site, max(cutoff, now - KEPT_SECONDS))
    delete(database, detections, detections.c.site == site, detections.c.time < cutoff)

    event_days = min(KEPT_DAYS, settings.history_days or KEPT_DAYS)
    delete(database, events, events.c.site == site, events.c.time < now - event_days * DAY)
    if settings.history_days is not None:
        cutoff = now - settings.history_days * DAY
        for device in ours:
            delete(database, changes, changes.c.device == device, _ended(database, device, cutoff))
        delete(database, gaps, gaps.c.site == site, gaps.c.end < cutoff)


def keep_space(database: Database) -> None:
    """Let raw scans give way, the oldest of all sites first, if the disk is running low. Call it every few seconds."""
    if not (database.file and database.disk):
        return
    expire_copies(database.file)
    if database.disk.spare() < database.disk.low:
        _give_way(database, database.disk)
        database.shrink()
    database.lay_reserve()


def horizon(database: Database, now: float) -> float:
    """The time before which raw scans have given way."""
    noted = float(Facts(database).get(_HORIZON) or -math.inf)
    return noted if noted <= now else -math.inf  # or it was noted while the clock was wrong


def _give_way(database: Database, disk: Disk) -> None:
    spared = LAST_SCANS if disk.is_full() else int(_TOO_FEW_TO_MATTER * disk.low / _BYTES_OF_A_SCAN)
    with database.reading() as connection:
        last = (connection.scalar(sa.select(sa.func.max(scans.c.id))) or 0) - spared
    oldest = sa.select(scans.c.id).where(scans.c.id <= last).order_by(scans.c.id)
    reached = None
    # What the files would give back counts as free, since a long reader may keep them from shrinking.
    while disk.spare() + disk.occupied() - database.bytes_used()[0] < disk.low:
        some = scans.delete().where(scans.c.id.in_(oldest.limit(_at_once(database))))
        with database.writing(urgent=True) as connection:
            gone = connection.scalars(some.returning(scans.c.received)).all()
        if not gone:
            break
        reached = min(gone)
    if reached is not None:
        delete(database, detections, detections.c.time < reached)
        with database.using_reserve():
            if Facts(database).get(_HORIZON) is None:
                log.warning("The disk is running low, so the oldest raw scans give way. Surveys and history stay.")
            Facts(database).set(_HORIZON, repr(reached))


def _drop_latest_paces(database: Database, site: int, cutoff: float) -> None:
    """Those that a phone holds which has stopped sending."""
    query = sa.select(*devices.c["id", "paces"]).where(devices.c.site == site, devices.c.paces.is_not(None))
    with database.reading() as connection:
        phones = connection.execute(query).all()
    for id, held in phones:
        if (unpacked(held)["time"] < cutoff).all():
            with database.writing(urgent=True) as connection:
                connection.execute(devices.update().filter_by(id=id, paces=held).values(paces=None, pedometer=None))


def _drop_vocabularies(database: Database, device: int, cutoff: float) -> None:
    """Those whose scans are all before the cutoff, and so gone."""
    no_scans = ~sa.exists().where(scans.c.device == device)
    delete(database, vocabularies, vocabularies.c.device == device, (vocabularies.c.until < cutoff) | no_scans)


def delete(database: Database, table: sa.Table, *which: sa.ColumnElement[bool]) -> None:
    """In many short transactions, which do no searching."""
    *_, key = table.primary_key
    while True:
        with database.reading() as connection:
            some = connection.scalars(sa.select(key).where(*which).limit(_at_once(database))).all()
        if not some:
            return
        with database.writing(urgent=True) as connection:
            connection.execute(table.delete().where(key.in_(some), *which))


def _at_once(database: Database) -> int:
    """Rows, so that arriving scans never wait long. Each may cost SQLite a page of its log."""
    return 100 if database.disk and database.disk.is_tight() else 1000


def _ended(database: Database, device: int, cutoff: float) -> sa.ColumnElement[bool]:
    """The changes before the stay that spans the cutoff. An absence needs no record of its start."""
    query = sa.select(changes.c.time, changes.c.status).where(changes.c.device == device, changes.c.time <= cutoff)
    with database.reading() as connection:
        last = connection.execute(query.order_by(changes.c.time.desc(), changes.c.id.desc()).limit(1)).first()
    if last is None:
        return sa.false()
    start: float = last.time
    return changes.c.time <= start if last.status == "away" else changes.c.time < start
