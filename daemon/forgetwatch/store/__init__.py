"""All SQL. The same queries run on SQLite and on PostgreSQL."""
