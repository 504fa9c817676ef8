"""Where readings come from: log files and live sensors."""
