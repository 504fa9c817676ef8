"""An adaptive range coder for small, smooth grids. On maps, deflate needs half as much again.

Each value is found by questions of the form "is it above k?", beginning where its neighbours
predict. docs/boundary-format.md has the rules.
"""

from collections import defaultdict
from collections.abc import Callable

_TOP = 1 << 32
_REFILL = 1 << 24

#: Answers "is the value at (row, column), times sign, above k?", given the odds of no and yes.
_Ask = Callable[[int, int, int, int, list[int]], bool]


def encode_grid(grid: list[list[int]], low: int, high: int) -> bytes:
    """Values from `low` to `high`, where `low` is 0 or `-high`."""
    start, width, shifted = 0, _TOP - 1, 0

    def ask(row: int, column: int, sign: int, k: int, odds: list[int]) -> bool:
        nonlocal start, width, shifted
        split = width // (odds[0] + odds[1]) * odds[0]
        if above := sign * grid[row][column] > k:
            start, width = start + split, width - split
        else:
            width = split
        while width < _REFILL:
            start, width, shifted = start << 8, width << 8, shifted + 1
        return above

    _walk(len(grid), len(grid[0]), low, high, ask)
    # The decoder reads zeros past the end, so the roundest number in the range is the shortest.
    roundest = -(-start // _REFILL) * _REFILL
    return roundest.to_bytes(4 + shifted, "big").rstrip(b"\0")


def decode_grid(encoded: bytes, rows: int, columns: int, low: int, high: int) -> list[list[int]]:
    """Undo `encode_grid`. Any bytes at all give some grid of values within the limits."""
    width, rest = _TOP - 1, iter(encoded[4:])
    code = min(int.from_bytes(encoded[:4].ljust(4, b"\0"), "big"), width - 1)

    def ask(row: int, column: int, sign: int, k: int, odds: list[int]) -> bool:
        nonlocal code, width
        split = width // (odds[0] + odds[1]) * odds[0]
        if above := code >= split:
            code, width = code - split, width - split
        else:
            width = split
        while width < _REFILL:
            code, width = code << 8 | next(rest, 0), width << 8
        return above

    return _walk(rows, columns, low, high, ask)


def _walk(rows: int, columns: int, low: int, high: int, ask: _Ask) -> list[list[int]]:
    """Visit the grid as both sides must, learning the odds of each kind of question on the way."""
    odds_in: defaultdict[tuple[int, int, bool], list[int]] = defaultdict(lambda: [1, 1])
    grid = []
    last = before_last = [0] * (columns + 3)
    for row in range(rows):
        line = [last[2], last[2]]
        for column in range(columns):
            far_west, west = line[-2:]
            behind_left, behind, behind_right = last[column + 1 : column + 4]
            eighths = 6 * (west + behind) - 3 * behind_left + behind_right
            eighths -= far_west + before_last[column + 2]
            near = west, behind_left, behind, behind_right
            spread = max(near) - min(near)
            unrest = (spread > 0) + (spread > 2)
            sign = -1 if eighths < 0 and low < 0 else 1
            eighths *= sign
            least, most, k = low, high, eighths >> 3
            while least < most:
                k = least if k < least else most - 1 if k >= most else k
                odds = odds_in[(eighths - 8 * k) >> 2, unrest, k == high - 1]
                above = ask(row, column, sign, k, odds)
                odds[above] += 2
                least, most = (k + 1, most) if above else (least, k)
            line.append(sign * least)
        grid.append(line[2:])
        before_last, last = last, [*line, line[-1]]
    return grid
