"""What 0.3.0 stores beyond 0.2.0, with a step for each feature."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    _access()
    _receivers()


def _access() -> None:
    op.add_column("keys", sa.Column("person", sa.Text))
    op.add_column("keys", sa.Column("grants", sa.JSON))
    op.drop_index("ix_audit_site", "audit")
    _index("audit", "site", "time")


def _receivers() -> None:
    _create("states", {"site": Id, "name": sa.Text, "state": sa.Text}, key=("site", "name"))
    _create("gaps", {"id": Id, "site": Id, "device": sa.Text, "start": sa.Double, "end": sa.Double})
    _index("gaps", "site", "device", "start")
    detections = {"site": Id, "sensor": sa.Text, "time": sa.Double, "on": sa.Boolean}
    _create("detections", detections, key=("site", "sensor", "time"))
    for table in ("scans", "survey"):
        op.add_column(table, sa.Column("offline", sa.JSON))
    with op.batch_alter_table("events") as events:
        events.alter_column("device", nullable=True)
        for name, kind in {"receiver": sa.Text, "count": sa.Integer, "volts": sa.Double}.items():
            events.add_column(sa.Column(name, kind))


def _create(
    name: str, required: dict[str, Any], optional: dict[str, Any] | None = None, key: tuple[str, ...] = ("id",)
) -> sa.Table:
    """A table whose rows go with their site."""
    return op.create_table(
        name,
        *(sa.Column(column, kind, nullable=False) for column, kind in required.items()),
        *(sa.Column(column, kind) for column, kind in (optional or {}).items()),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name=f"fk_{name}_site", ondelete="CASCADE"),
    )


def _index(table: str, *columns: str) -> None:
    op.create_index("_".join(["ix", table, *columns]), table, columns)
