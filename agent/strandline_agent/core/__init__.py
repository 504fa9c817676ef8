"""A node's logic, with no socket, thread or clock."""
