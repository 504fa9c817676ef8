"""The daily uplink budget. It runs on uptime, so no clock jump or restart can refill it."""

import math

from strandline.transport.allowance import DAY, Allowance

# A quarter may go at once and the rest trickles in, so no 24 hours can hold more than the budget.
_BURST_SHARE = 0.25
# Kept back for the packets that the node does not choose to send: pings and a disconnect.
_RESERVE = 40
_CONNECTION_COST = 200


class Budget:
    def __init__(self, per_day: float | None, balance: float | None, uptime: float) -> None:
        self.is_limited = per_day is not None
        self.burst = (per_day or math.inf) * _BURST_SHARE - _RESERVE
        rate = (per_day or 0) * (1 - _BURST_SHARE) / DAY
        start = self.burst if balance is None or per_day is None else min(balance, self.burst)
        self._allowance = Allowance(self.burst, rate, start, uptime)
        self._prepaid = 0

    def available(self, uptime: float) -> float:
        return self._allowance.available(uptime)

    def left(self, uptime: float) -> float | None:
        return self.available(uptime) if self.is_limited else None

    def allows_connecting(self, uptime: float) -> bool:
        return self.available(uptime) >= _CONNECTION_COST

    def pay(self, size: int, uptime: float) -> bool:
        """Pay for a packet before it is sent, so that a crash cannot lose the charge."""
        # A summary that was numbered under a larger budget must still go out some day.
        overdraft = max(0, size - self.burst)
        paid = self._allowance.take(size, uptime, overdraft=overdraft)
        self._prepaid += size * paid
        return paid

    def charge(self, sent: int, uptime: float) -> None:
        """Charge for whatever the link has sent beyond the packets paid for."""
        self._allowance.take(max(0, sent - self._prepaid), uptime, overdraft=math.inf)
        self._prepaid = max(0, self._prepaid - sent)
