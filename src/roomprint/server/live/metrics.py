"""Figures for Prometheus. They name sites, and never devices, rooms or keys."""

from collections.abc import Iterable, Mapping

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest
from prometheus_client.metrics_core import Metric


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._scans = Counter("roomprint_scans", "Scans acknowledged by this process", ["site"], registry=registry)
        self._waits = Histogram("roomprint_submit_seconds", "Time to store and locate", ["site"], registry=registry)
        self.refits = Counter("roomprint_refits", "Refits run by this process", ["site", "result"], registry=registry)
        self.devices = Gauge("roomprint_devices", "Devices by status", ["site", "status"], registry=registry)
        self.unobserved = Gauge("roomprint_devices_unobserved", "That nobody listens for", ["site"], registry=registry)
        self.receivers = Gauge("roomprint_receivers", "Receivers by status", ["site", "status"], registry=registry)
        self.webhooks = Gauge("roomprint_webhooks", "Webhooks by status", ["site", "status"], registry=registry)
        self.waiting = Gauge("roomprint_webhook_events_waiting", "Events yet to be posted", ["site"], registry=registry)
        self.stale = Gauge("roomprint_model_stale", "1 while the model lags the survey", ["site"], registry=registry)
        self.disk = Gauge("roomprint_disk_free_bytes", "Free space for the SQLite store", registry=registry)
        self.leading = Gauge("roomprint_leading", "1 if this process refits and speaks MQTT", registry=registry)

    def count(self, site: str, scans: int, seconds: float) -> None:
        self._scans.labels(site).inc(scans)
        self._waits.labels(site).observe(seconds)

    def render(self, sites: Mapping[str, object]) -> bytes:
        """The text format, for these sites only."""
        families = list(self._registry.collect())
        for family in families:
            family.samples = [s for s in family.samples if "site" not in s.labels or s.labels["site"] in sites]
        return generate_latest(_Fixed(families))


class _Fixed:
    def __init__(self, families: list[Metric]) -> None:
        self._families = families

    def collect(self) -> Iterable[Metric]:
        return self._families
