"""`time.tzset`, which WASI lacks, built on zoneinfo."""

import io
import os
import struct
import sys
import time
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from .native import set_time_zone

# datetime's range, less a margin for the offset.
_EARLIEST = -62135596800 + 2 * 86400
_LATEST = 253402300799 - 2 * 86400


def _from_rule(rule: str) -> ZoneInfo:
    """Reads a POSIX rule, such as "CET-1CEST,M3.5.0,M10.5.0/3", as an empty zone file's footer."""
    header = b"TZif2" + bytes(15) + struct.pack(">6l", 0, 0, 0, 0, 1, 4)
    block = header + bytes(6) + b"UTC\0"
    return ZoneInfo.from_file(io.BytesIO(block + block + f"\n{rule}\n".encode()))


def _find_zone(name: str) -> tzinfo:
    if not name:
        return UTC
    try:
        return ZoneInfo(name.removeprefix(":").removeprefix("/usr/share/zoneinfo/"))
    except (KeyError, ValueError, OSError):
        pass
    try:
        if any(letter.isdigit() for letter in name):
            return _from_rule(name)
    except ValueError:
        pass
    print(f"warning: TZ={name!r} is not a time zone, so times are in UTC", file=sys.stderr)
    return UTC


def tzset() -> None:
    """Makes local time follow the environment variable TZ."""
    zone = _find_zone(os.environ.get("TZ", ""))
    names: dict[str, str] = {}

    def period(timestamp: int) -> tuple[int, bool, str]:
        moment = datetime.fromtimestamp(min(max(timestamp, _EARLIEST), _LATEST), zone)
        offset, name = moment.utcoffset(), moment.tzname() or ""
        seconds = 0 if offset is None else int(offset.total_seconds())
        return seconds, bool(moment.dst()), names.setdefault(name, name)

    set_time_zone(period)
    year = time.gmtime().tm_year
    standard, summer = sorted(
        period(int(datetime(year, month, 1, tzinfo=UTC).timestamp())) for month in (1, 7)
    )
    vars(time).update(
        timezone=-standard[0],
        altzone=-summer[0],
        daylight=int(standard[0] != summer[0]),
        tzname=(standard[2], summer[2]),
    )
