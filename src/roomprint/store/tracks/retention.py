"""Removing what is older than a site keeps."""

import sqlalchemy as sa

from roomprint.store.alerts.events import KEPT_DAYS
from roomprint.store.engine.database import Database
from roomprint.store.engine.schema import changes, detections, devices, events, gaps, scans, vocabularies
from roomprint.store.knowledge.survey import DAY
from roomprint.store.settings import Settings

AT_ONCE = 1000  # rows, so that arriving scans never wait long, and SQLite's log stays small


def purge(database: Database, site: int, settings: Settings, now: float) -> None:
    with database.reading() as connection:
        ours = connection.scalars(sa.select(devices.c.id).where(devices.c.site == site)).all()
    cutoff = now - settings.scan_days * DAY
    for device in ours:
        delete(database, scans, scans.c.device == device, scans.c.time < cutoff, scans.c.received < cutoff)
        drop_vocabularies(database, device, cutoff)
    delete(database, detections, detections.c.site == site, detections.c.time < cutoff)

    event_days = min(KEPT_DAYS, settings.history_days or KEPT_DAYS)
    delete(database, events, events.c.site == site, events.c.time < now - event_days * DAY)
    if settings.history_days is not None:
        cutoff = now - settings.history_days * DAY
        for device in ours:
            delete(database, changes, changes.c.device == device, _ended(database, device, cutoff))
        delete(database, gaps, gaps.c.site == site, gaps.c.end < cutoff)


def drop_vocabularies(database: Database, device: int, cutoff: float) -> None:
    """Those whose scans are all before the cutoff, and so gone."""
    no_scans = ~sa.exists().where(scans.c.device == device)
    delete(database, vocabularies, vocabularies.c.device == device, (vocabularies.c.until < cutoff) | no_scans)


def delete(database: Database, table: sa.Table, *which: sa.ColumnElement[bool]) -> None:
    """In many short transactions, and in none if there is nothing to delete."""
    key = sa.tuple_(*table.primary_key)
    query = sa.select(*table.primary_key).where(*which)
    while True:
        with database.reading() as connection:
            if connection.execute(query.limit(1)).first() is None:
                return
        with database.writing() as connection:
            connection.execute(table.delete().where(key.in_(query.limit(AT_ONCE).correlate(None))))


def _ended(database: Database, device: int, cutoff: float) -> sa.ColumnElement[bool]:
    """The changes before the stay that spans the cutoff. An absence needs no record of its start."""
    query = sa.select(changes.c.time, changes.c.status).where(changes.c.device == device, changes.c.time <= cutoff)
    with database.reading() as connection:
        last = connection.execute(query.order_by(changes.c.time.desc(), changes.c.id.desc()).limit(1)).first()
    if last is None:
        return sa.false()
    start: float = last.time
    return changes.c.time <= start if last.status == "away" else changes.c.time < start
