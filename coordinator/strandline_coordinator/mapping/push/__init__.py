"""The few bytes of the field that nodes are sent."""
