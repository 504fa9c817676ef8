"""From evidence to the field, and from that to the nodes' boundaries."""
