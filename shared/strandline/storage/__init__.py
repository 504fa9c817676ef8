"""SQLite with migrations, state folders and the map file."""
