"""Programs, their keys and metadata, and the inventory."""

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
        sa.Column("clock_offset_seconds", sa.BigInteger, nullable=False),
        sa.Column("release_groups", sa.BigInteger, nullable=False),
        sa.Column("key_changes", sa.BigInteger, nullable=False),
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
        sa.Column("token_hash", sa.Text),
        sa.Column("last_seen", sa.BigInteger),
        sa.Column("waiting", sa.Text),
        sa.Column("readmitted", sa.JSON),
        sa.Column("refusal", sa.JSON),
        sa.Column("lax", sa.Boolean, nullable=False),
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
        sa.Column("public_keys", sa.JSON, nullable=False),
        sa.Column("assigned", sa.Text),
        sa.Column("release_group", sa.BigInteger, nullable=False),
        sa.Column("report_counter", sa.BigInteger, nullable=False),
        sa.Column("last_report", sa.BigInteger),
        sa.Column("silent", sa.Boolean, nullable=False),
        sa.Column("installed", sa.JSON),
        sa.Column("fell_back_from", sa.JSON),
        sa.Column("encryption_key", sa.JSON),
        sa.Column("encryption_key_id", sa.Text),
        sa.Column("capabilities", sa.JSON),
        sa.Column("root_versions", sa.JSON),
        sa.PrimaryKeyConstraint("program", "id", name="pk_ecus"),
        sa.ForeignKeyConstraint(
            ["program", "vehicle"], ["vehicles.program", "vehicles.id"], name="fk_ecus_vehicles"
        ),
    )
    op.create_index("ix_ecus_vehicle", "ecus", ["program", "vehicle"])
    op.create_index("ix_ecus_fingerprint", "ecus", ["program", "fingerprint"], unique=True)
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
