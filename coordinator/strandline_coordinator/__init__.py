"""The base: evidence store, field, exports and monitor. docs/python.md describes this API."""

from strandline_coordinator.result import Result

__all__ = ["Result"]
