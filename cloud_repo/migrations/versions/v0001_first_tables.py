"""Programs, their keys and metadata, the inventory, campaigns and the audit log."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _belongs_to_program(table: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(["program"], ["programs.id"], name=f"fk_{table}_programs")


def upgrade() -> None:
    op.create_table(
        "programs",
        sa.Column("id", sa.Text),
        sa.Column("suite", sa.Text, nullable=False),
        sa.Column("simulated", sa.Boolean, nullable=False),
        sa.Column("created", sa.BigInteger, nullable=False),
        sa.Column("clock_offset_seconds", sa.BigInteger, nullable=False),
        sa.Column("release_groups", sa.BigInteger, nullable=False),
        sa.Column("key_changes", sa.BigInteger, nullable=False),
        sa.Column("version_floor", sa.BigInteger, nullable=False),
        sa.Column("revoked_identities", sa.Text),
        sa.Column("blob_folder", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_programs"),
    )
    op.create_table(
        "online_keys",
        sa.Column("program", sa.Text),
        sa.Column("role", sa.Text),
        sa.Column("key_id", sa.Text),
        sa.Column("private_pem", sa.Text, nullable=False),
        sa.Column("waiting", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("program", "role", "key_id", name="pk_online_keys"),
        _belongs_to_program("online_keys"),
    )
    op.create_table(
        "metadata",
        sa.Column("program", sa.Text),
        sa.Column("repository", sa.Text),
        sa.Column("vehicle", sa.Text),
        sa.Column("role", sa.Text),
        sa.Column("version", sa.BigInteger),
        sa.Column("expires", sa.BigInteger, nullable=False),
        sa.Column("listed_version", sa.BigInteger),
        sa.Column("directions", sa.LargeBinary),
        sa.Column("key_changes", sa.BigInteger, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint(
            "program", "repository", "vehicle", "role", "version", name="pk_metadata"
        ),
        _belongs_to_program("metadata"),
    )
    op.create_table(
        "vehicles",
        sa.Column("program", sa.Text),
        sa.Column("id", sa.Text),
        sa.Column("lot", sa.BigInteger, nullable=False),
        sa.Column("token_hash", sa.Text),
        sa.Column("last_seen", sa.BigInteger),
        sa.Column("waiting", sa.Text),
        sa.Column("readmitted", sa.JSON),
        sa.Column("refusal", sa.JSON),
        sa.Column("lax", sa.Boolean, nullable=False),
        sa.Column("retired", sa.BigInteger),
        sa.PrimaryKeyConstraint("program", "id", name="pk_vehicles"),
        _belongs_to_program("vehicles"),
    )
    op.create_table(
        "ecus",
        sa.Column("program", sa.Text),
        sa.Column("id", sa.Text),
        sa.Column("vehicle", sa.Text, nullable=False),
        sa.Column("hardware", sa.Text, nullable=False),
        sa.Column("is_primary", sa.Boolean, nullable=False),
        sa.Column("fingerprint", sa.Text),
        sa.Column("identity_suite", sa.Text),
        sa.Column("assigned", sa.Text),
        sa.Column("release_group", sa.BigInteger, nullable=False),
        sa.Column("campaign", sa.Text),
        sa.Column("offered", sa.Text),
        sa.Column("offered_group", sa.BigInteger, nullable=False),
        sa.Column("report_counter", sa.BigInteger, nullable=False),
        sa.Column("last_report", sa.BigInteger),
        sa.Column("silent", sa.Boolean, nullable=False),
        sa.Column("installed", sa.JSON),
        sa.Column("fell_back_from", sa.JSON),
        sa.Column("encryption_kem", sa.Text),
        sa.Column("encryption_key_id", sa.Text),
        sa.Column("capabilities", sa.JSON),
        sa.Column("root_versions", sa.JSON),
        sa.Column("is_retired", sa.Boolean, nullable=False),
        sa.Column("runs", sa.Text),
        sa.Column("runs_release", sa.BigInteger),
        sa.Column("readiness", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("program", "id", name="pk_ecus"),
        sa.ForeignKeyConstraint(
            ["program", "vehicle"], ["vehicles.program", "vehicles.id"], name="fk_ecus_vehicles"
        ),
    )
    op.create_index(
        "ix_ecus_vehicle", "ecus", ["program", "vehicle", "id", "readiness", "is_retired"]
    )
    op.create_index(
        "ix_ecus_runs", "ecus", ["program", "runs", "runs_release", "hardware", "is_retired"]
    )
    op.create_index("ix_ecus_campaign", "ecus", ["program", "campaign", "vehicle"])
    op.create_index("ix_ecus_fingerprint", "ecus", ["program", "fingerprint"], unique=True)
    op.create_table(
        "ecu_keys",
        sa.Column("program", sa.Text),
        sa.Column("ecu", sa.Text),
        sa.Column("public_keys", sa.JSON, nullable=False),
        sa.Column("encryption_key", sa.JSON),
        sa.PrimaryKeyConstraint("program", "ecu", name="pk_ecu_keys"),
        sa.ForeignKeyConstraint(
            ["program", "ecu"], ["ecus.program", "ecus.id"], name="fk_ecu_keys_ecus"
        ),
    )
    op.create_table(
        "ciphertexts",
        sa.Column("program", sa.Text),
        sa.Column("package", sa.Text),
        sa.Column("sha256", sa.Text, nullable=False),
        sa.Column("length", sa.BigInteger, nullable=False),
        sa.Column("key", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("program", "package", name="pk_ciphertexts"),
        _belongs_to_program("ciphertexts"),
    )
    op.create_table(
        "recipients",
        sa.Column("program", sa.Text),
        sa.Column("package", sa.Text),
        sa.Column("ecu", sa.Text),
        sa.Column("key_id", sa.Text),
        sa.Column("image", sa.Text, nullable=False),
        sa.Column("kem", sa.Text, nullable=False),
        sa.Column("wrapped", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("program", "package", "ecu", "key_id", name="pk_recipients"),
        _belongs_to_program("recipients"),
    )
    op.create_table(
        "fleet_releases",
        sa.Column("program", sa.Text),
        sa.Column("hardware", sa.Text),
        sa.Column("image", sa.Text, nullable=False),
        sa.Column("release_group", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("program", "hardware", name="pk_fleet_releases"),
        _belongs_to_program("fleet_releases"),
    )
    op.create_table(
        "rejections",
        sa.Column("program", sa.Text),
        sa.Column("ecu", sa.Text),
        sa.Column("number", sa.BigInteger),
        sa.Column("received", sa.BigInteger, nullable=False),
        sa.Column("code", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("program", "ecu", "number", name="pk_rejections"),
        sa.ForeignKeyConstraint(
            ["program", "ecu"], ["ecus.program", "ecus.id"], name="fk_rejections_ecus"
        ),
    )
    op.create_table(
        "campaigns",
        sa.Column("program", sa.Text),
        sa.Column("id", sa.Text),
        sa.Column("images", sa.JSON, nullable=False),
        sa.Column("release_group", sa.BigInteger, nullable=False),
        sa.Column("whole_fleet", sa.Boolean, nullable=False),
        sa.Column("waves", sa.JSON, nullable=False),
        sa.Column("started", sa.JSON, nullable=False),
        sa.Column("rules", sa.JSON, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("healthy_since", sa.BigInteger),
        sa.Column("next_review", sa.BigInteger, nullable=False),
        sa.Column("failures_to_spare", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("program", "id", name="pk_campaigns"),
        _belongs_to_program("campaigns"),
    )
    op.create_table(
        "members",
        sa.Column("program", sa.Text),
        sa.Column("campaign", sa.Text),
        sa.Column("vehicle", sa.Text),
        sa.Column("wave", sa.BigInteger, nullable=False),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("heard", sa.BigInteger, nullable=False),
        sa.Column("offered", sa.BigInteger),
        sa.Column("left_as", sa.Text),
        sa.PrimaryKeyConstraint("program", "campaign", "vehicle", name="pk_members"),
        sa.ForeignKeyConstraint(
            ["program", "campaign"],
            ["campaigns.program", "campaigns.id"],
            name="fk_members_campaigns",
        ),
    )
    op.create_table(
        "history",
        sa.Column("program", sa.Text),
        sa.Column("vehicle", sa.Text),
        sa.Column("number", sa.BigInteger),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("program", "vehicle", "number", name="pk_history"),
        _belongs_to_program("history"),
    )
    op.create_table(
        "audit_heads",
        sa.Column("program", sa.Text),
        sa.Column("entries", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("program", name="pk_audit_heads"),
        _belongs_to_program("audit_heads"),
    )
    op.create_table(
        "audit",
        sa.Column("program", sa.Text),
        sa.Column("number", sa.BigInteger),
        sa.Column("time", sa.BigInteger, nullable=False),
        sa.Column("actor", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("program", "number", name="pk_audit"),
        _belongs_to_program("audit"),
    )
