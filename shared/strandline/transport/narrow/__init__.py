"""What LoRaWAN and Iridium share: a modem that speaks first, and a daily budget."""
