"""Quantities, durations, rates and windows, as people type them."""

from datetime import datetime

import pytest

from roost.domain.durations import Rate, format_duration, parse_duration, parse_rate
from roost.domain.errors import InputError
from roost.domain.quantities import parse_quantity, to_amount
from roost.domain.windows import any_open, parse_windows


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "1.", 1000),
        ("cpu", ".5", 500),
        ("cpu", "100n", 1),
        ("memory", "100m", 1),
        ("memory", "1E", 10**18),
        ("memory", "1E3", 1000),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "9007199254740993", 2**53 + 1),
    ],
)
def test_quantities_are_exact_and_round_up(resource, text, amount):
    assert to_amount(resource, parse_quantity(text)) == amount


def test_durations_and_rates():
    assert [parse_duration(t) for t in ("0", "1h30m", "1.5s", "30d")] == [0, 5400, 1.5, 2592000]
    assert format_duration(5400) == "1h30m"
    assert [parse_rate(t) for t in ("10/m", "5 / 30s")] == [Rate(10, 60), Rate(5, 30)]
    assert parse_rate("5/.5h") == Rate(5, 1800)


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        *((parse_quantity, text) for text in ("", "1K", "1 Gi", "1GB", "1e99999", "1,5")),
        *((parse_duration, text) for text in ("", "10", "-1s", "1h 2", "m")),
        *((parse_rate, text) for text in ("10", "0/m", "1/0s", "ten/m", "1/fortnight")),
        *(
            (parse_windows, text)
            for text in ("", "9-5", "Mo 01:00-02:00", "25:00-26:00", "01:00-02:00 Mars/Olympus")
        ),
    ],
)
def test_what_is_not_understood_is_refused(parse, text):
    with pytest.raises(InputError, match=r"is not|must have"):
        parse(text)


@pytest.mark.parametrize(
    ("moment", "is_open"),
    [
        ("2026-07-03T20:00Z", True),
        ("2026-07-03T19:59Z", False),
        ("2026-07-04T03:59Z", True),
        ("2026-07-04T04:00Z", False),
        ("2026-07-04T20:00Z", False),
        ("2026-07-06T02:00Z", False),
        ("2026-12-04T20:30Z", False),
        ("2026-12-04T21:00Z", True),
    ],
)
def test_a_night_belongs_to_its_first_day_in_its_own_time_zone(moment, is_open):
    now = datetime.fromisoformat(moment).timestamp()
    assert any_open(["Mon-Fri 22:00-06:00 Europe/Berlin"], now) is is_open
