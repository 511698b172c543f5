"""Parsing and formatting of natural-language times, in the local time zone."""

from argus_live.core.time.formatter import (
    describe_duration,
    describe_since,
    describe_time,
    format_iso,
    format_video_position,
)
from argus_live.core.time.parser import find_time_range, parse_time_range, parse_timestamp
from argus_live.core.time.time_range import TimeRange

__all__ = [
    "TimeRange",
    "describe_duration",
    "describe_since",
    "describe_time",
    "find_time_range",
    "format_iso",
    "format_video_position",
    "parse_time_range",
    "parse_timestamp",
]
