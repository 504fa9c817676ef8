"""Where readings come from: log files and live instruments, each followed by the screen."""
