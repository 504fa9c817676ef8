"""The link over LoRaWAN: modems on the nodes, and network servers at the base."""
