"""The tables that mapping keeps in the coordinator's database."""

#: Statements that bring them from format 1 to format 2.
FORMAT_2: list[str] = [
    # `full` keeps the maps of format 1.
    "ALTER TABLE boundaries ADD COLUMN notes TEXT",
    "ALTER TABLE boundaries ADD COLUMN tracks BLOB",
    "ALTER TABLE boundaries ADD COLUMN field BLOB",
    "ALTER TABLE timeline ADD COLUMN baseline_values_bytes INTEGER DEFAULT 0",
    "CREATE TABLE excluded_spans (node TEXT, start REAL, end REAL)",
    "INSERT INTO excluded_spans SELECT node, -9e999, 9e999 FROM exclusions",
    "DROP TABLE exclusions",
]
