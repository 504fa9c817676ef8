"""Where readings come from: log files and live instruments, each followed by the screen."""


class Feed:
    """Until the agent's command calls `Source.run`."""
