"""Tables, times and JSON lines, as people write them."""
