"""What carries a rehearsal's frames: a real broker, or a simulated link."""
