"""Why a turn failed and when to try again, from an agent's codes or else from its words."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo

from fm_deliver.plugin import Cause, LogEvent

CONTEXT_FULL = (
    r"(?i)prompt is too long|context.?(?:length|window|overflow|size|limit)"
    r"|maximum prompt length|input token count.*exceeds|exceeded model token limit"
)
# Waiting fixes none of these, though providers send them with the status of a rate limit.
UNPAID = r"(?i)insufficient.(?:quota|balance)|credit balance"
WORDS: dict[Cause, str] = {
    "rate_limit": r"(?i)rate.?limit|usage.?limit|hit your .{0,20}limit|limit reached|quota"
    r"|too many requests|resource.exhausted|exhausted your capacity",
    "overloaded": r"(?i)overloaded|high (?:demand|load)|at capacity|service.unavailable"
    r"|server.error|bad gateway",
    "login": r"(?i)authenticat|unauthori[sz]ed|\blog ?in\b|\bsign in\b|api.key|token.{0,20}expired",
}
NO_CONNECTION = (
    r"(?i)connection.(?:error|failed|refused|reset|closed|lost|dropped)|network.error"
    r"|(?:cannot|unable to) connect|fetch failed|error sending request"
    r"|socket (?:hang up|connection was closed)"
    r"|stream (?:disconnected|closed|ended)|other side closed|premature close|timed out"
    r"|\bE(?:CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN|PIPE|(?:NET|HOST)UNREACH)\b|\bterminated\]?$"
)
UNTRUSTED = r"(?i)certificate"
STATUS = r"""(?i)(?:^|\b(?:status|code|error|http)[\\"':( ]{1,6})([45]\d\d)\b"""
DELAY = r"(?i)(?:again|retry|resets?) (?:in|after) ~?((?:[\d.]+ ?[a-z]+,? ?)+)"
AMOUNT = r"(?i)(\d+(?:\.\d+)?) ?(ms|millis|[smhd])"
UNITS = {"ms": 0.001, "millis": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
CLOCK = (
    rf"(?i)(?:resets?(?: at)?|again at) (?:(?P<month>{'|'.join(MONTHS)}) (?P<day>\d+)[a-z]*,? "
    r"(?:(?P<year>\d{4}),? )?(?:at )?)?(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?"
)


def failed(
    text: str,
    time: float | None,
    *,
    status: object = None,
    cause: Cause | None = None,
    retry_at: float | None = None,
    withdrawn: str = "",
) -> LogEvent:
    """`status` is that of HTTP. What the agent's own fields say comes before its words."""
    cause = "other" if re.search(UNPAID, text) else cause or _cause(text, status)
    if retry_at is None and time is not None and cause in ("rate_limit", "overloaded"):
        retry_at = _after_delay(text, time) or _by_the_clock(text, time)
    return LogEvent(
        kind="failed", withdrawn=withdrawn, text=text, time=time, cause=cause, retry_at=retry_at
    )


def _cause(text: str, status: object) -> Cause:
    if not isinstance(status, int):
        status = int(said[1]) if (said := re.search(STATUS, text)) else 0
    if status == 429:
        return "rate_limit"
    if re.search(CONTEXT_FULL, text):
        return "context_full"
    if status == 401:
        return "login"
    if status >= 500:
        return "overloaded"
    lost = status in (0, 408) and re.search(NO_CONNECTION, text) and not re.search(UNTRUSTED, text)
    unnamed: Cause = "overloaded" if lost else "other"
    return next((cause for cause, words in WORDS.items() if re.search(words, text)), unnamed)


def _after_delay(text: str, time: float) -> float | None:
    said = re.search(DELAY, text)
    amounts = re.findall(AMOUNT, said[1]) if said else []
    return time + sum(float(n) * UNITS[unit.lower()] for n, unit in amounts) if amounts else None


def _by_the_clock(text: str, time: float) -> float | None:
    """The end of the minute that is named, since agents drop the seconds."""
    if not (said := re.search(CLOCK, text)):
        return None
    from zoneinfo import ZoneInfo  # Slow to load, and every send loads a reader.

    with suppress(ValueError, LookupError, OSError):
        zone: tzinfo | None = ZoneInfo(said["zone"]) if said["zone"] else None
        now = datetime.fromtimestamp(time, zone)
        hour = int(said["hour"]) % 12 + (12 if said["half"].lower() == "p" else 0)
        then = now.replace(hour=hour, minute=int(said["minute"] or 0), second=0, microsecond=0)
        if said["month"]:
            month = MONTHS.index(said["month"].lower()) + 1
            year = int(said["year"] or now.year + (month < now.month))
            then = then.replace(year=year, month=month, day=int(said["day"]))
        elif then + timedelta(minutes=1) <= now:
            then += timedelta(days=1)
        return then.timestamp() + 60
    return None
