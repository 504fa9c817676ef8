"""Checks of all that a node needs. They change nothing, on the node or at the base."""
