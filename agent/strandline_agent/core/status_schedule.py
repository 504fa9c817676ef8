"""When a status is worth its bytes: at once if something is wrong, else seldom and in company."""

import math
from dataclasses import replace

from strandline.protocol.status import Status, Trouble
from strandline.protocol.v2.records import StatusChange
from strandline.protocol.v2.status_codec import status_change
from strandline_agent.core.pace import Pace
from strandline_agent.core.reporter import Reporter

# In quiet intervals: with a summary after many readings, after few, and with only a heartbeat.
_WHEN_BUSY, _WHEN_SLOW, _WHEN_IDLE = 2, 8, 24
_MANY_READINGS = 256
_NEW_REASON_DELAY = 20.0


class StatusSchedule:
    def __init__(self, reporter: Reporter, pace: Pace) -> None:
        self._reporter = reporter
        self._pace = pace
        self._told = Status()
        self._told_at = -math.inf

    def has_new_trouble(self, now: float) -> bool:
        """A budget that binds comes and goes with the summaries, so it travels with them."""
        return bool((self._reporter.trouble(now) ^ self._told.trouble) & ~Trouble.BUDGET_BINDS)

    def is_pressing(self, now: float) -> bool:
        since, skipped = now - self._told_at, self._reporter.skipped()
        if skipped.keys() - self._told.skipped.keys():
            has_skips = since >= _NEW_REASON_DELAY
        else:
            has_skips = skipped != self._told.skipped and since >= self._intervals(_WHEN_BUSY)
        # Without this the base would take a node that means to be quiet for one that is lost.
        is_quieter = self._pace.quiet_interval > self._reporter.heartbeat_interval
        is_untold = is_quieter and self._told.quiet_interval != self._quiet_interval
        return self.has_new_trouble(now) or has_skips or is_untold

    def is_due(self, now: float, *, has_summary: bool, is_beat: bool) -> bool:
        since = now - self._told_at
        if not has_summary:
            return is_beat and since >= self._intervals(_WHEN_IDLE)
        is_busy = self._reporter.summarised - self._told.summarised >= _MANY_READINGS
        is_late = since >= self._intervals(_WHEN_BUSY if is_busy else _WHEN_SLOW)
        return is_late or self._reporter.trouble(now) != self._told.trouble

    def current(self, now: float) -> Status:
        """Records arrive in order, so whatever is in a summary by now is no backlog to the base."""
        status = self._reporter.status(now, with_outbox=False)
        left = self._pace.limits.budget_left
        return replace(status, quiet_interval=self._quiet_interval, link_budget_left=left)

    def change_to(self, status: Status) -> StatusChange:
        return status_change(self._told, status)

    def take(self, now: float) -> StatusChange:
        status = self.current(now)
        change = self.change_to(status)
        # The order of the reasons is part of the code, so each keeps its first place.
        self._told = replace(status, skipped=self._told.skipped | status.skipped)
        self._told_at = now
        return change

    @property
    def _quiet_interval(self) -> int:
        return math.ceil(self._pace.quiet_interval)

    def _intervals(self, count: int) -> float:
        return self._pace.limits.quiet_interval or count * self._pace.quiet_interval
