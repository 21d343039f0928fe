import pytest

from logdiff.durations import parse_duration_us


@pytest.mark.parametrize(
    ("text", "expected_us"),
    [("90s", 90e6), ("15m", 900e6), ("1.5 MIN", 90e6), (".5ms", 500), ("3µs", 3), ("2", 2e6)],
)
def test_parse_duration_with_each_unit_returns_microseconds(text, expected_us):
    assert parse_duration_us(text, default_unit="s") == expected_us


@pytest.mark.parametrize(
    ("text", "message"), [("5", "give the unit"), ("-1s", "not a duration"), ("1w", "not a dur")]
)
def test_parse_duration_with_invalid_text_raises_value_error(text, message):
    with pytest.raises(ValueError, match=message):
        parse_duration_us(text)
