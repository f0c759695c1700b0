import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from cloud_repo.storage.tables import Base
from ota_core import Unavailable
from support.cloud import PROGRAM


def test_the_migrations_build_the_schema_that_the_code_uses(cloud):
    with cloud.database.reading() as session:
        context = MigrationContext.configure(session.connection(), opts={"compare_type": True})
        assert compare_metadata(context, Base.metadata) == []


def test_a_restart_keeps_the_data(cloud):
    before = cloud.service.programs.online_keys(PROGRAM)
    cloud.database.migrate()
    assert cloud.service.programs.online_keys(PROGRAM) == before


def test_a_database_from_a_later_release_is_left_alone(cloud):
    with cloud.database.writing() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Unavailable, match="newer pqota"):
        cloud.database.migrate()
