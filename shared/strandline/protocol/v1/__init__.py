"""Version 1 of the wire, which released nodes and coordinators speak."""
