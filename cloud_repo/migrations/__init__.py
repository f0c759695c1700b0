"""Alembic migrations, applied in order when the repository starts."""
