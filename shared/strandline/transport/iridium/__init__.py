"""The link over Iridium Short Burst Data, through RockBLOCK modems and their web service."""
