"""The messages and codecs of each wire version."""
