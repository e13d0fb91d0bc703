"""What 0.2.0 stores beyond 0.1.0, with a step for each feature."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _fixes()
    _names()
    _irks()
    _events()
    _reports()
    _audit()
    _edits()
    _learning_from_use()


def _names() -> None:
    op.add_column("sites", sa.Column("trail", sa.Text(), nullable=False, server_default="{}"))
    for table in ("models", "scans"):
        op.add_column(table, sa.Column("version", sa.BigInteger(), nullable=False, server_default="0"))
    op.create_index("ix_survey_site_room_deleted", "survey", ["site", "room", "deleted"])
    # Each model is fitted again: emitters are spelt one way now, and 0 dBm is no reading.
    op.execute("UPDATE sites SET version = version + 1 WHERE id IN (SELECT site FROM models)")
    _facts()


def _fixes() -> None:
    op.alter_column("scans", "answer", new_column_name="fix")


def _edits() -> None:
    op.add_column("sites", sa.Column("edited", sa.BigInteger, nullable=False, server_default="0"))
    op.create_table(
        "edits",
        sa.Column("site", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
        sa.Column("version", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("scans", sa.Integer, nullable=False),
        sa.Column("floor", sa.Integer),
        sa.Column("building", sa.Text),
        sa.Column("undo", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("site", "version", name="pk_edits"),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_edits_site", ondelete="CASCADE"),
    )


def _learning_from_use() -> None:
    def create(name: str, *columns: sa.Column[Any], key: tuple[str, ...] = ()) -> None:
        op.create_table(
            name,
            sa.Column("site", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), nullable=False),
            *columns,
            sa.PrimaryKeyConstraint("site", *key, name=f"pk_{name}"),
            sa.ForeignKeyConstraint(["site"], ["sites.id"], name=f"fk_{name}_site", ondelete="CASCADE"),
        )

    notes = (sa.Column(name, sa.Text) for name in ("title", "replaces", "area"))
    create("emitters", sa.Column("id", sa.Text, nullable=False), *notes, key=("id",))
    create(
        "experiences",
        sa.Column("through", sa.Double, nullable=False),
        sa.Column("summary", sa.JSON, nullable=False),
        sa.Column("moves", sa.JSON, nullable=False),
    )
    create(
        "experience_parts",
        sa.Column("part", sa.Integer, nullable=False, autoincrement=False),
        sa.Column("data", sa.LargeBinary, nullable=False),
        key=("part",),
    )


def _irks() -> None:
    _site_table("irks", ("site", "device"), {"device": sa.Text, "irk": sa.Text})


def _events() -> None:
    _site_table("zoning", ("site",), {"state": sa.Text})
    _site_table("event_counts", ("site",), {"last": sa.BigInteger})
    _site_table(
        "events",
        ("site", "id"),
        {"id": sa.BigInteger, "type": sa.Text, "time": sa.Double, "device": sa.Text},
        {"title": sa.Text, "group": sa.Text, "room": sa.Text, "zone": sa.Text, "seconds": sa.Double, "limit": sa.Text},
    )
    op.create_index("ix_events_site_device_time", "events", ["site", "device", "time"])
    _site_table(
        "webhooks",
        ("id",),
        {"url": sa.Text, "secret": sa.Text, "stem": sa.Text, "selection": sa.JSON, "paused": sa.Boolean}
        | {"cursor": sa.BigInteger, "ahead": sa.JSON},
        {"delivered": sa.Double, "failure": sa.Text, "failing_since": sa.Double},
    )


def _reports() -> None:
    op.drop_index("ix_changes_site_device_time", "changes")
    op.create_index("ix_changes_site_device_time_id_room", "changes", ["site", "device", "time", "id", "room"])


def _audit() -> None:
    op.add_column("keys", sa.Column("used", sa.Double))
    _site_table(
        "audit",
        ("id",),
        {"time": sa.Double, "action": sa.Text, "actor": sa.Text, "details": sa.JSON},
        {"key": sa.BigInteger, "address": sa.Text, "device": sa.Text},
        siteless=True,
    )
    op.create_index("ix_audit_site", "audit", ["site"])


def _site_table(
    name: str,
    key: tuple[str, ...],
    required: dict[str, type],
    optional: dict[str, type] | None = None,
    siteless: bool = False,
) -> None:
    """A table whose rows go with their site. With the key `id` alone, it numbers them itself."""
    id, numbered = sa.BigInteger().with_variant(sa.Integer(), "sqlite"), key == ("id",)
    op.create_table(
        name,
        *([sa.Column("id", id, nullable=False)] if numbered else []),
        sa.Column("site", id, nullable=siteless),
        *(sa.Column(column, kind(), nullable=False) for column, kind in required.items()),
        *(sa.Column(column, kind()) for column, kind in (optional or {}).items()),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name=f"fk_{name}_site", ondelete="CASCADE"),
        sqlite_autoincrement=numbered,
    )


def _facts() -> None:
    columns = (sa.Column(name, sa.Text, nullable=False) for name in ("name", "value"))
    op.create_table("facts", *columns, sa.PrimaryKeyConstraint("name", name="pk_facts"))
