"""Subcommands, one to a file; each is loaded only when it is run."""
