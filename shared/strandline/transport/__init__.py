"""Links, which move frames, and the counting of their bytes."""
