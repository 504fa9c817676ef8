"""What --source and --position name: a live feed, or a log file."""

from pathlib import Path

from strandline.errors import StrandlineError
from strandline.mission import Mission
from strandline_agent.sources import Feed, make_feed, parse_fixed
from strandline_agent.sources.file_source import check_usable
from strandline_agent.sources.logs import Log, open_log


def open_source(source: str, position: str | None, mission: Mission) -> Feed | Log:
    """A log that has no reading for this mission is refused."""
    path = Path(source)
    if not path.is_file() or source.startswith("/dev/"):
        return make_feed(source, position, mission)
    if position is not None and not position.startswith("fixed:"):
        raise StrandlineError("a log file can be paired only with a fixed: position")
    readings = open_log(
        path,
        value=mission.value,
        labelled=mission.threshold is None,
        position=None if position is None else parse_fixed(position, planar=mission.planar),
        prefer_planar=mission.planar,
    )
    check_usable(readings, path, mission)
    return readings
