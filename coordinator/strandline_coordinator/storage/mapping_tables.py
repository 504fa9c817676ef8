"""The tables that mapping keeps in the coordinator's database."""

#: Statements that bring them from format 1 to format 2.
FORMAT_2: list[str] = []
