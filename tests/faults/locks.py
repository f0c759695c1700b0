"""Stopping a transaction at a known statement, by holding a row that it needs."""

from contextlib import closing, contextmanager

import psycopg
from faults.cluster import eventually
from psycopg import sql

_WAITING = """
    SELECT application_name, query FROM pg_stat_activity
    WHERE wait_event_type = 'Lock' AND datname = current_database()
"""


@contextmanager
def holding_rows(url, table, **where):
    """Yield a function that waits for that many to be stuck, and returns their services' names."""
    ((column, value),) = where.items()
    query = sql.SQL("SELECT 1 FROM {} WHERE {} = %s FOR NO KEY UPDATE")
    query = query.format(sql.Identifier(table), sql.Identifier(column))
    with (
        closing(psycopg.connect(url)) as holder,
        closing(psycopg.connect(url, autocommit=True)) as onlooker,
    ):
        assert holder.execute(query, [value]).fetchall()

        def stuck(count=1):
            eventually(lambda: len(onlooker.execute(_WAITING).fetchall()) >= count)
            found = onlooker.execute(_WAITING).fetchall()
            assert all(table in statement for _, statement in found), found
            return [name for name, _ in found]

        yield stuck
