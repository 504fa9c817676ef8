"""The node: sources, journal, outbox and their runtime."""
