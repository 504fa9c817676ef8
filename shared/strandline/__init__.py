"""The core that nodes and the coordinator share."""
