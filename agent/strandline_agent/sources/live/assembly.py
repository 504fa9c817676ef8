"""Making readings of live events, as they arrive."""

from collections.abc import Iterator

from strandline.formats.units import Converter
from strandline.mission.reading import TRANSDUCER
from strandline_agent.reading import Item, Skip
from strandline_agent.sources.events import Event, Fix, Sounding, Value, VoidFix
from strandline_agent.sources.pairing import Pairing
from strandline_agent.sources.soundings import Soundings, advice_on_offset, first_reference
from strandline_agent.sources.source import Request

_MOST_WAITING = 200


class Assembly:
    """A mission that names no depth reference means the transducer, if the sounder gives that.

    So when another comes first, events wait until the transducer's does, or until `release`.
    """

    def __init__(self, request: Request, units: Converter, *, keeps_zero: bool = False) -> None:
        self._request, self._units, self._keeps_zero = request, units, keeps_zero
        self._pairing = Pairing(request.position)
        self._soundings = Soundings(request.reference) if request.reference else None
        self._waiting: list[tuple[Event, float]] = []

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def take(self, event: Event, now: float) -> list[Item]:
        """`now` is any steady clock."""
        self._waiting.append((event, now))
        is_sounding = isinstance(event, Sounding)
        if isinstance(event, Sounding) and _is_below_transducer(event):
            self._measure_from(self._request.reference or TRANSDUCER)
            if not self._request.reference and (advice := advice_on_offset(event)):
                self._request.note(advice)
        elif self._soundings is None and (is_sounding or len(self._waiting) > 1):
            return [] if len(self._waiting) < _MOST_WAITING else self.release()
        return self.release()

    def release(self) -> list[Item]:
        waiting, self._waiting = self._waiting, []
        if self._soundings is None:
            found = [e for e, _ in waiting if isinstance(e, Sounding) and e.metres is not None]
            if found:
                self._measure_from(first_reference({name for e in found for name in e.offsets}))
        return [item for event, now in waiting for item in self._items(event, now)]

    def _measure_from(self, reference: str) -> None:
        if self._soundings is not None and self._soundings.reference == reference:
            return
        if self._soundings is not None or reference != TRANSDUCER:
            self._request.note(
                f"from here on, depths are below the {reference}; set the mission's "
                "depth_reference, so that every node measures from the same"
            )
        self._soundings = Soundings(reference)

    def _items(self, event: Event, now: float) -> Iterator[Item]:
        if isinstance(event, Fix | VoidFix):
            self._pairing.take_fix(event, now)
        elif isinstance(event, Sounding):
            soundings = self._soundings or Soundings(first_reference(event.offsets))
            for depth in soundings.choose(event):
                if isinstance(depth, Value) and not (depth.value or self._keeps_zero):
                    yield Skip("no_bottom")  # The mission may not say that its value is a depth.
                elif isinstance(depth, Value):
                    value = Value(depth.time, self._units.convert(depth.value, "m"))
                    yield self._pairing.place(value, now)
                else:
                    yield depth
        else:
            yield self._pairing.place(event, now) if isinstance(event, Value) else event


def _is_below_transducer(sounding: Sounding) -> bool:
    return sounding.metres is not None and TRANSDUCER in sounding.offsets
