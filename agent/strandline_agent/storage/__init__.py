"""A node's database: its journal, its outbox, and their room on the disk."""
