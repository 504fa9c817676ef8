"""Algorithm 1 of Del Favero et al., for pairs of points that arrive from left to right.

`potential_support_vectors` takes a hundred times longer to answer than a node may spend on a
reading. In this order, each point joins and leaves the potential support vectors at most once.
"""

Point = tuple[float, float]


class OrderedPSV:
    """The potential support vectors of points above a line (+1) and below it (−1).

    The separating lines turn between two inner tangents: the steepest, through the first of `lower`
    and the last of `upper`, and the shallowest, through the first of `upper` and the last of
    `lower`. Between its two tangents, each list is its class's hull. By Lemma 9 the points that
    are let go can never matter again.
    """

    def __init__(self, x: float, low: float, high: float) -> None:
        self.upper: list[Point] = [(x, high)]
        self.lower: list[Point] = [(x, low)]
        self._steepest, self._shallowest = float("inf"), float("-inf")

    def add(self, x: float, low: float, high: float) -> bool:
        """Take in (x, low) as −1 and (x, high) as +1. False, and no change, if inseparable."""
        (lower_x, lower_y), (upper_x, upper_y) = self.lower[0], self.upper[0]
        ceiling = lower_y + self._steepest * (x - lower_x)
        floor = upper_y + self._shallowest * (x - upper_x)
        if low > ceiling or high < floor:
            return False
        if high < ceiling:
            self._steepest = _turn_tangent(self.lower, x, high, 1)
        if low > floor:
            self._shallowest = _turn_tangent(self.upper, x, low, -1)
        if high < ceiling:
            _extend_hull(self.upper, x, high, 1)
        if low > floor:
            _extend_hull(self.lower, x, low, -1)
        return True


def _turn_tangent(hull: list[Point], x: float, y: float, side: int) -> float:
    """The slope of the tangent from a new point to the other class, whose start it cuts off."""
    slope = (y - hull[0][1]) / (x - hull[0][0])
    while len(hull) > 1:
        following = (y - hull[1][1]) / (x - hull[1][0])
        if side * following > side * slope:
            break
        slope = following
        del hull[0]
    return slope


def _extend_hull(hull: list[Point], x: float, y: float, side: int) -> None:
    while len(hull) > 1:
        x0, y0 = hull[-2]
        x1, y1 = hull[-1]
        if side * ((y - y0) * (x1 - x0) - (y1 - y0) * (x - x0)) > 0:
            break
        hull.pop()
    hull.append((x, y))
