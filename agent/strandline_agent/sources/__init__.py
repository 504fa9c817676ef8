"""Where readings come from: live sensors here, and files in `logs`."""

from strandline_agent.sources.feed import Feed, FeedStatus, make_feed
from strandline_agent.sources.specs import parse_fixed

__all__ = ["Feed", "FeedStatus", "make_feed", "parse_fixed"]
