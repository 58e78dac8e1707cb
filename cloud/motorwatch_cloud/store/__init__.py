"""The database itself: connections, bulk statements, migrations and backups."""
