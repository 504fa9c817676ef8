"""The coordinator's logic, with no socket, thread or clock."""
