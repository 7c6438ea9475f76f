"""One cell's date, in plain Python. Scoring uses it, since it needs no table engine.

It reads each cell as `dates.parse_dates` does, and also those whose form leaves no doubt.
"""

import re
from datetime import UTC, date, datetime, timedelta
from functools import cache
from math import nan

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH_NUMBERS = {name[:n]: j + 1 for j, name in enumerate(_MONTHS) for n in (3, 4, 9)}
_IGNORED = re.compile(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* | (UTC|GMT)$")
_MOMENT = re.compile(
    r"(?P<day>.+?)(?:[T ,]+(\d\d?):(\d\d?)(?::(\d\d?(?:\.\d+)?))?"
    r" ?(?:([AaPp])[Mm]|Z|([-+])(\d\d):?(\d\d)?)?)?"
)
_GAP = r"[-/., ]+"
_FIELDS = {
    "%Y": r"(?P<Y>[1-9]\d{3})",
    "%y": r"(?P<y>\d\d)",
    "%m": r"(?P<m>\d\d?)",
    "%d": r"(?P<d>\d\d?)",
    "%B": r"(?P<B>[A-Za-z]+)",
}
# These can be read in one way alone, whatever the training file had.
_PLAIN_DAYS = ("%Y-%m-%d", "%d-%B-%Y", "%B-%d-%Y", "%d.%m.%Y")
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%e": "%d"}
_SHORTHANDS |= {"%.f": ".%f", "%#z": "%z", "%:z": "%z", "%-": "%", "%k": "%H", "%l": "%I"}
_EPOCH = datetime(1970, 1, 1)


def seconds_of(moment: date) -> float:
    """Since 1970, in UTC if the moment has a time zone."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    return (
        moment - (_EPOCH if moment.tzinfo is None else _EPOCH.replace(tzinfo=UTC))
    ).total_seconds()


def read_date(text: str, date_format: str) -> float:
    """The seconds since 1970 of a trimmed cell, or NaN if it is not a date."""
    if text[4:5] == text[7:8] == "-" and not date_format.startswith("%Y-%d"):
        try:
            return seconds_of(datetime.fromisoformat(text))
        except ValueError:
            pass
    if _day_pattern(date_format) is None:
        try:
            return seconds_of(datetime.strptime(text, _for_python(date_format)))
        except (ValueError, re.error):
            pass
    moment = _MOMENT.fullmatch(_IGNORED.sub("", text))
    for form in (date_format, *_PLAIN_DAYS) if moment else ():
        pattern = _day_pattern(form)
        if moment and pattern and (day := pattern.fullmatch(moment["day"])):
            try:
                return seconds_of(_day(day.groupdict()) + _time(*moment.groups()[1:]))
            except (ValueError, KeyError):
                continue
    return nan


@cache
def _day_pattern(form: str) -> re.Pattern[str] | None:
    """For a format of day, month and year alone, in which a dash or a space is any separator."""
    fields = re.findall(r"%.|[^%]", form)
    codes = [field for field in fields if field[0] == "%"]
    if not set(codes) <= _FIELDS.keys() or len({code.lower() for code in codes}) < len(codes):
        return None
    parts = (_GAP if part in "- " else _FIELDS.get(part, re.escape(part)) for part in fields)
    return re.compile("".join(parts))


@cache
def _for_python(form: str) -> str:
    for shorthand, codes in _SHORTHANDS.items():
        form = form.replace(shorthand, codes)
    return form


def _day(fields: dict[str, str]) -> datetime:
    year = int(fields.get("Y") or fields["y"])
    year += 0 if year > 99 else 2000 if year < 70 else 1900
    month = _MONTH_NUMBERS[fields["B"].lower()] if "B" in fields else int(fields["m"])
    return datetime(year, month, int(fields.get("d", 1)))


def _time(*parts: str | None) -> timedelta:
    hour, minute, second, half, sign, zone_hours, zone_minutes = (part or "0" for part in parts)
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half in "Pp")
    if int(hour) > (23 if half == "0" else 12) or int(minute) > 59 or float(second) >= 61:
        raise ValueError("not a time of day")
    offset = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    return timedelta(hours=hours, minutes=int(minute) - offset, seconds=float(second))
