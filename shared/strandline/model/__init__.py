"""What the fleet knows: sites, profiles, the field and the boundary."""
