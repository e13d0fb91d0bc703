"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "sites",
        sa.Column("id", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("layout", sa.JSON(), nullable=False),
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("tried", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.Double(), nullable=False),
        sa.Column("roster", sa.BigInteger(), nullable=False),
        sa.Column("failure", sa.Text()),
        sa.PrimaryKeyConstraint("id", name="pk_sites"),
        sa.UniqueConstraint("name", name="uq_sites_name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "changes",
        sa.Column("id", Id, nullable=False),
        sa.Column("site", Id, nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("room", sa.Text()),
        sa.Column("floor", sa.Integer()),
        sa.Column("building", sa.Text()),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_changes_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_changes"),
    )
    op.create_index("ix_changes_site_device_time", "changes", ["site", "device", "time"])
    op.create_table(
        "devices",
        sa.Column("site", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("track", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_devices_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("site", "name", name="pk_devices"),
    )
    op.create_table(
        "keys",
        sa.Column("id", Id, nullable=False),
        sa.Column("site", Id),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("rights", sa.JSON(), nullable=False),
        sa.Column("adopted", sa.Boolean(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("device", sa.Text()),
        sa.Column("expires", sa.Double()),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_keys_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_keys"),
        sa.UniqueConstraint("digest", name="uq_keys_digest"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "models",
        sa.Column("site", Id, nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("fitted", sa.Double(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_models_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("site", name="pk_models"),
    )
    op.create_table(
        "plans",
        sa.Column("site", Id, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_plans_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("site", "name", name="pk_plans"),
    )
    op.create_table(
        "scans",
        sa.Column("id", Id, nullable=False),
        sa.Column("site", Id, nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("time", sa.Double(), nullable=False),
        sa.Column("received", sa.Double(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("readings", sa.JSON(), nullable=False),
        sa.Column("answer", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_scans_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_scans"),
    )
    op.create_index("ix_scans_site_device_time", "scans", ["site", "device", "time"])
    op.create_table(
        "sessions",
        sa.Column("id", Id, nullable=False),
        sa.Column("site", Id, nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_sessions_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_sessions"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_sessions_site", "sessions", ["site"])
    op.create_table(
        "survey",
        sa.Column("id", Id, nullable=False),
        sa.Column("site", Id, nullable=False),
        sa.Column("session", Id, nullable=False),
        sa.Column("device", sa.Text(), nullable=False),
        sa.Column("content", sa.BigInteger(), nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("time", sa.Double()),
        sa.Column("heading", sa.Double()),
        sa.Column("deleted", sa.Double()),
        sa.Column("room", sa.Text()),
        sa.Column("x", sa.Double()),
        sa.Column("y", sa.Double()),
        sa.Column("floor", sa.Integer()),
        sa.Column("building", sa.Text()),
        sa.Column("readings", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["session"], ["sessions.id"], name="fk_survey_session", ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name="fk_survey_site", ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name="pk_survey"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_survey_session", "survey", ["session"])
    op.create_index("ix_survey_site_device_time", "survey", ["site", "device", "time"])
