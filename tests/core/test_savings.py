import msgpack
import numpy as np

from strandline.transport.baselines import BatchMeter, pack_labels, pack_values, stream_bytes
from support.world import walk

TOPIC = "sl/u/a"


def columns_of(readings):
    rows = np.array(readings)
    return rows[:, 0], rows[:, 1:3], rows[:, 3]


def test_the_stream_baseline_is_one_qos_1_packet_for_each_reading():
    payload = msgpack.packb([1_800_000_000, 5.3, 52.8, 4.2], use_single_float=True)
    header, topic, packet_id = 2, 2 + len(TOPIC), 2
    assert stream_bytes(TOPIC, 10) == 10 * (header + topic + packet_id + len(payload))


def test_the_batch_baseline_does_not_depend_on_where_patches_end():
    readings = walk(3000)
    whole, meter = (
        BatchMeter(TOPIC, 300, pack_labels).add(*columns_of(readings)),
        BatchMeter(TOPIC, 300, pack_labels),
    )
    assert sum(meter.add(*columns_of(readings[at : at + 70])) for at in range(0, 3000, 70)) == whole
    assert 0.3 * 3000 < whole < 1.5 * 3000


def test_the_batch_baseline_pays_for_a_message_in_each_interval_that_has_a_reading():
    sparse = [reading._replace(time=1000 * i, x=0, y=0) for i, reading in enumerate(walk(20))]
    one = BatchMeter(TOPIC, 300, pack_labels).add(*columns_of(sparse[:1]))
    assert BatchMeter(TOPIC, 300, pack_labels).add(*columns_of(sparse)) == 20 * one


def test_the_value_batch_is_deltas_in_byte_planes():
    rows = np.array([[2, 600, 5.0], [4, 598, 5.03]])
    assert list(pack_values(rows, side=8192, value_range=10)) == [
        *(1, 1, 0, 0),  # x: the low bytes, then the high
        *(300 % 256, 255, 1, 255),
        *(500 % 256, 3, 1, 0),
    ]
