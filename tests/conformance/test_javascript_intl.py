"""Locales and time zones in JavaScript."""

import datetime
import zoneinfo

import pytest
from javascript_support import on_node

# Each expected value is what Node 20 gives.
AS_IN_NODE = [
    ("(1234567.8915).toLocaleString()", "1,234,567.892"),
    (
        "['de-DE', 'fr', 'es', 'en-IN'].map((l) => (-1234567.5).toLocaleString(l))",
        ["-1.234.567,5", "-1\u202f234\u202f567,5", "-1.234.567,5", "-12,34,567.5"],
    ),
    ("(1.005).toLocaleString('en-US', {maximumFractionDigits: 2})", "1.01"),
    ("(10n ** 21n + 1n).toLocaleString()", "1,000,000,000,000,000,000,001"),
    (
        "['USD', 'JPY', 'CHF'].map((currency) => (-5.5).toLocaleString('en', {style: "
        "'currency', currency}))",
        ["-$5.50", "-¥6", "-CHF\xa05.50"],
    ),
    (
        "Intl.NumberFormat('de', {style: 'currency', currency: 'EUR'}).format(1234.5)",
        "1.234,50\xa0€",
    ),
    (
        "[999, 1234, 999999, 2.5e9].map(new Intl.NumberFormat('en', {notation: 'compact'}).format)",
        ["999", "1.2K", "1M", "2.5B"],
    ),
    (
        "(0.1234).toLocaleString('en', {style: 'percent', minimumFractionDigits: 1, "
        "signDisplay: 'always'})",
        "+12.3%",
    ),
    (
        "(12345).toLocaleString('en', {notation: 'scientific', maximumSignificantDigits: 2})",
        "1.2E4",
    ),
    ("date.toLocaleString()", "3/5/2024, 3:08:09 PM"),
    (
        "['en-GB', 'de', 'pt-BR', 'sv-SE', 'ja', 'zh'].map((l) => date.toLocaleString(l))",
        [
            "05/03/2024, 15:08:09",
            "5.3.2024, 15:08:09",
            "05/03/2024, 15:08:09",
            "2024-03-05 15:08:09",
            "2024/3/5 15:08:09",
            "2024/3/5 15:08:09",
        ],
    ),
    (
        "date.toLocaleDateString('en-US', {weekday: 'long', year: 'numeric', month: "
        "'long', day: 'numeric'})",
        "Tuesday, March 5, 2024",
    ),
    (
        "['fr', 'es', 'ja'].map((l) => date.toLocaleDateString(l, {dateStyle: 'full'}))",
        ["mardi 5 mars 2024", "martes, 5 de marzo de 2024", "2024年3月5日火曜日"],
    ),
    ("date.toLocaleTimeString('en-US', {hour: '2-digit', minute: '2-digit'})", "03:08 PM"),
    (
        "date.toLocaleString('en-US', {timeZone: 'America/New_York', timeZoneName: 'short'})",
        "3/5/2024, 10:08:09 AM EST",
    ),
    (
        "date.toLocaleTimeString('en-GB', {timeZone: 'Asia/Kolkata', timeZoneName: 'short'})",
        "20:38:09 GMT+5:30",
    ),
    (
        "new Intl.DateTimeFormat('en-US', {month: 'short', day: '2-digit'}).formatToParts(date)",
        [
            {"type": "month", "value": "Mar"},
            {"type": "literal", "value": " "},
            {"type": "day", "value": "05"},
        ],
    ),
    (
        "['b', 'B', 'é', 'a b', 'A', '_', 'a', 'f', '10', '9'].sort((a, b) => a.localeCompare(b))",
        ["_", "10", "9", "a", "A", "a b", "b", "B", "é", "f"],
    ),
    (
        "['a10', 'a9', 'A1'].sort(new Intl.Collator('en', {numeric: true}).compare)",
        ["A1", "a9", "a10"],
    ),
    ("'résumé'.localeCompare('RESUME', 'en', {sensitivity: 'base'})", 0),
    (
        "[1, 2, 3, 11, 22].map((n) => new Intl.PluralRules('en', {type: 'ordinal'}).select(n))",
        ["one", "two", "few", "other", "two"],
    ),
    ("new Intl.ListFormat('en').format(['a', 'b', 'c'])", "a, b, and c"),
    (
        "[-1, 2].map((n) => new Intl.RelativeTimeFormat('en', {numeric: 'auto'}).format(n, 'day'))",
        ["yesterday", "in 2 days"],
    ),
]


@pytest.mark.parametrize(("code", "expected"), AS_IN_NODE)
def test_formats_are_nodes(box, code, expected):
    result = box.run(f"const date = new Date('2024-03-05T15:08:09Z');\n{code}", "javascript")
    assert result.value == expected, str(result)


@pytest.mark.tiers("wasm", reason="in Node it depends on the release of ICU")
def test_canadian_dates_start_with_the_year(box):
    code = "new Date('2024-03-05T15:08:09Z').toLocaleString('en-CA')"
    assert box.run(code, "javascript").value == "2024-03-05, 3:08:09 p.m."


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ("(1).toLocaleString('ar-EG')", "ar-EG"),
        ("(1).toLocaleString('de-CH')", "de-CH"),
        ("(1).toLocaleString('en', {style: 'unit', unit: 'liter'})", "unit"),
        ("(1).toLocaleString('de', {notation: 'compact'})", "Compact"),
        ("new Date().toLocaleString('en', {era: 'long'})", "era"),
        ("new Date().toLocaleString('en', {calendar: 'hebrew'})", "hebrew"),
        ("new Date().toLocaleString('en', {year: 'numeric', day: 'numeric'})", "combination"),
        ("'a'.localeCompare('b', 'sv')", "sv"),
        ("'I'.toLocaleLowerCase('tr')", "tr"),
        ("process.env.TZ = 'Mars/Base'", "Mars/Base"),
    ],
)
def test_what_quickjs_lacks_throws_and_node_accepts(box, tier, code, named):
    result = box.run(code, "javascript")
    if on_node(tier):
        assert result.ok, str(result)
    else:
        assert result.error.type == "RangeError"
        assert named in result.error.message


def test_an_unknown_zone_is_named(box):
    error = box.run("new Date().toLocaleString('en', {timeZone: 'Mars/Base'})", "js").error
    assert error.type == "RangeError"
    assert "Mars/Base" in error.message


def test_policy_sets_variables_and_the_time_zone(make_box):
    box = make_box({"environment": {"variables": {"TZ": "Asia/Tokyo", "MODE": "test"}}})
    code = "[process.env.MODE, new Date(0).getHours(), new Date(0).toLocaleTimeString()]"
    assert box.run(code, "javascript").value == ["test", 9, "9:00:00 AM"]
    assert make_box().run(code, "javascript").value == [None, 0, "12:00:00 AM"]


@pytest.mark.parametrize(
    "name", ["Europe/Paris", "America/New_York", "Australia/Lord_Howe", "Europe/Dublin"]
)
@pytest.mark.parametrize("year", [1985, 2024, 2100])
def test_local_times_are_right_around_changes_of_the_clocks(make_box, name, year):
    zone = zoneinfo.ZoneInfo(name)
    start = datetime.datetime(year, 1, 1, 0, 15, tzinfo=zone)
    hours = [start + datetime.timedelta(hours=count) for count in range(365 * 24)]
    day = datetime.timedelta(days=1)
    near = [time for time in hours if (time - day).utcoffset() != (time + day).utcoffset()]
    assert near
    box = make_box({"environment": {"variables": {"TZ": name}}})
    code = "walls.map((wall) => new Date(wall)).map((date) => [date / 1000, date.getHours()])"
    result = box.run(code, "javascript", inputs={"walls": [f"{t:%Y-%m-%dT%H:%M}" for t in near]})
    stamps = [time.timestamp() for time in near]
    assert result.value == [[s, datetime.datetime.fromtimestamp(s, zone).hour] for s in stamps]
