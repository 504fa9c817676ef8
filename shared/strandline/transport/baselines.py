"""What the same readings would have cost without selection. Both baselines are uplink only."""

import zlib

import msgpack
import numpy as np

from strandline.arrays import Floats, Ints
from strandline.transport.mqtt.broker import publish_size

# A msgpack array of a 32-bit time and three 32-bit floats.
_STREAM_PAYLOAD = 1 + 4 * 5
_LONGEST_BATCH = 65_536


def stream_bytes(topic: str, readings: int) -> int:
    """Each reading as its own QoS 1 message."""
    return readings * publish_size(topic, _STREAM_PAYLOAD, qos=1)


class BatchMeter:
    """Every position and label, delta-coded and deflated, in one message a flush interval."""

    def __init__(self, topic: str, flush_interval: float) -> None:
        self._topic = topic
        self._flush_interval = flush_interval
        self._open = np.zeros((0, 4), np.int64)  # rows of interval, x, y, label
        self._open_size = 0

    def add(self, time: Floats, xy: Floats, labels: Ints) -> int:
        """By how many bytes these readings raise the baseline."""
        interval = time // self._flush_interval
        rows = np.column_stack([interval, xy, labels > 0]).astype(np.int64)
        rows = np.concatenate([self._open, rows])
        batches = np.split(rows, np.flatnonzero(np.diff(rows[:, 0])) + 1)
        sizes = [self._size(batch) for batch in batches]
        growth = sum(sizes) - self._open_size
        still_open = len(batches[-1]) < _LONGEST_BATCH
        self._open, self._open_size = (batches[-1], sizes[-1]) if still_open else (rows[:0], 0)
        return growth

    def _size(self, batch: Ints) -> int:
        # Column by column, which deflates best.
        steps = np.diff(batch[:, 1:3], axis=0, prepend=0).T.tolist()
        packed = msgpack.packb([*steps, np.packbits(batch[:, 3]).tobytes()])
        deflated = zlib.compress(packed, level=9, wbits=-15)
        return publish_size(self._topic, min(len(deflated), len(packed)), qos=1)
