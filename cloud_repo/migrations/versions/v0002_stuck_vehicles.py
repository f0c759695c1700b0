"""What shows a stuck vehicle and frees it: lag, causes of failure, and restarted counters."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# When each ECU was given its image was not kept, so the last time that any was must do.
_LAST_ASSIGNED = """
SELECT program, max(time) FROM audit
WHERE action IN ('assigned', 'campaign-started', 'wave-started', 'vehicle-enrolled')
GROUP BY program
"""
_LAG = """
UPDATE ecus SET behind_since = :since
WHERE program = :program AND NOT is_retired AND coalesce(offered, assigned) <> coalesce(runs, '')
"""
_TALLIES = """
INSERT INTO rejection_tallies (program, vehicle, ecu, code, reports, latest, detail)
SELECT r.program, ecus.vehicle, r.ecu, r.code, kept.reports, r.received, r.detail
FROM (
    SELECT program, ecu, count(*) AS reports, max(number) AS number
    FROM rejections GROUP BY program, ecu, code
) AS kept
JOIN rejections AS r ON r.program = kept.program AND r.ecu = kept.ecu AND r.number = kept.number
JOIN ecus ON ecus.program = r.program AND ecus.id = r.ecu
"""
_FALLS = """
UPDATE members SET fell_back = TRUE
WHERE outcome = 'failed' AND (program, campaign, vehicle) IN (
    SELECT program, campaign, vehicle FROM ecus WHERE fell_back_from IS NOT NULL
)
"""
_REJECTIONS = """
UPDATE members SET rejected = (
    SELECT code FROM rejection_tallies AS t
    WHERE t.program = members.program AND t.vehicle = members.vehicle
    ORDER BY latest DESC, code LIMIT 1
)
WHERE outcome = 'failed' AND fell_back IS NULL
"""


def upgrade() -> None:
    for name in ("behind_since", "recount_after", "recounted"):
        op.add_column("ecus", sa.Column(name, sa.BigInteger))
    op.add_column("members", sa.Column("joined", sa.BigInteger))
    op.add_column("members", sa.Column("fell_back", sa.Boolean))
    op.add_column("members", sa.Column("rejected", sa.Text))
    op.create_table(
        "rejection_tallies",
        sa.Column("program", sa.Text),
        sa.Column("vehicle", sa.Text),
        sa.Column("ecu", sa.Text),
        sa.Column("code", sa.Text),
        sa.Column("reports", sa.BigInteger, nullable=False),
        sa.Column("latest", sa.BigInteger, nullable=False),
        sa.Column("detail", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("program", "vehicle", "ecu", "code", name="pk_rejection_tallies"),
        sa.ForeignKeyConstraint(
            ["program", "ecu"], ["ecus.program", "ecus.id"], name="fk_rejection_tallies_ecus"
        ),
    )
    database = op.get_bind()
    for program, since in database.execute(sa.text(_LAST_ASSIGNED)).all():
        database.execute(sa.text(_LAG), {"program": program, "since": since})
    for statement in (_TALLIES, _FALLS, _REJECTIONS):
        op.execute(statement)
    _index_where("ix_ecus_behind", "behind_since IS NOT NULL", "behind_since")
    _index_where("ix_ecus_fell_back", "fell_back_from IS NOT NULL")
    op.create_index("ix_ecus_silent", "ecus", ["program", "silent", "vehicle"])


def _index_where(name: str, condition: str, *more: str) -> None:
    where = sa.text(condition)
    columns = ["program", *more, "vehicle"]
    op.create_index(name, "ecus", columns, sqlite_where=where, postgresql_where=where)
