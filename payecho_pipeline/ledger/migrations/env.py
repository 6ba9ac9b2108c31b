"""Runs the migrations on the connection that `ledger.database.migrate` has locked."""

from alembic import context

from payecho_pipeline.ledger.database import SCHEMA

context.configure(connection=context.config.attributes["connection"], version_table_schema=SCHEMA)
with context.begin_transaction():
    context.run_migrations()
