"""The steps from a fleet's logs to its tracks and its mission."""
