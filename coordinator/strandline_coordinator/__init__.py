"""The base: evidence store, fusion, exports and monitor."""
