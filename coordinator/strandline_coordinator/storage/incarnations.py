"""What the coordinator has had from each incarnation of each node."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

import msgpack

from strandline.errors import WireError
from strandline.protocol.status import Status
from strandline.storage.database import damage


@dataclass(slots=True)
class Talk:
    """Where version 2's exchange with an incarnation stands. Fields may be added at the end."""

    pieces: list[tuple[int, bytes]] = field(default_factory=list)  # not yet whole records
    next_span: tuple[int, int] | None = None  # the mark and place that follow the last summary
    clock_offset: float | None = None  # from its uptime to UTC
    asked_threshold: float | None = None
    version_1_acknowledged: int = 0
    wants_settling: bool = False
    refused_order: int | None = None
    reported_gap: int | None = None  # the offset at which it was last told of one
    answers_only: bool = False  # it can be reached only just after it has spoken


@dataclass(slots=True, kw_only=True)
class Incarnation:
    id: int
    node: str
    number: int
    version: int
    fingerprint: int | None = None  # None until its hello has come
    survey: int | None = None
    threshold: float | None = None
    lineage: int | None = None
    acknowledged: int = 0  # summaries in version 1; in version 2, the bytes of whole records
    digest: int = 0  # of version 1's last summary
    summaries: int = 0
    missing: int = 0  # summaries that the node no longer had when this store asked
    readings: int = 0  # that no other incarnation has sent under this fingerprint
    novel: int = 0  # that none has sent under any threshold
    sites: int = 0
    first_heard: float = 0.0
    last_heard: float = 0.0
    last_live: float = 0.0  # when it was last heard itself, and not through a later one
    has_left: bool = False
    link: int = 0
    boundary_tag: int = 0
    boundary_version: int | None = None
    order_tag: int | None = None
    order_refusal: str | None = None
    status_at: float | None = None
    status: Status | None = None
    talk: Talk = field(default_factory=Talk)


_COLUMNS = [column.name for column in fields(Incarnation)]
_plain_values = attrgetter(*_COLUMNS[:-2])
_talk_values = attrgetter(*(column.name for column in fields(Talk)))


def load_incarnations(db: sqlite3.Connection, where: str, *values: object) -> list[Incarnation]:
    rows = db.execute(f"SELECT {', '.join(_COLUMNS)} FROM incarnations WHERE {where}", values)
    return [_incarnation(row) for row in rows.fetchall()]


def save_incarnations(db: sqlite3.Connection, incarnations: Iterable[Incarnation]) -> None:
    marks = ", ".join("?" * len(_COLUMNS))
    db.executemany(
        f"REPLACE INTO incarnations ({', '.join(_COLUMNS)}) VALUES ({marks})",
        [
            (
                *_plain_values(each),
                each.status and msgpack.packb(each.status.as_list()),
                msgpack.packb(_talk_values(each.talk)),
            )
            for each in incarnations
        ],
    )


def _incarnation(row: tuple[Any, ...]) -> Incarnation:
    values = dict(zip(_COLUMNS, row, strict=True))
    try:
        values["status"] = row[-2] and Status.from_list(msgpack.unpackb(row[-2]))
        values["talk"] = Talk(*msgpack.unpackb(row[-1], use_list=False)) if row[-1] else Talk()
        values["talk"].pieces = list(values["talk"].pieces)
    except (ValueError, TypeError, WireError) as error:
        raise damage(f"what it holds of node {values['node']!r} cannot be read") from error
    return Incarnation(**values)
