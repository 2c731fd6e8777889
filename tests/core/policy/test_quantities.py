import pytest
from hypothesis import given
from hypothesis import strategies as st

from siwc_desktop.core.policy.quantities import DURATIONS, SIZES


@pytest.mark.parametrize(
    ("text", "milliseconds"),
    [
        ("90s", 90_000),
        ("2 min", 120_000),
        ("1500ms", 1500),
        ("1500", 1500),
        ("1.5 Minutes", 90_000),
        (".5s", 500),
        ("1m30s", 90_000),
        (" 1 h 2 min 3 s 4 ms ", 3_723_004),
        ("1,800,000", 1_800_000),
        ("60_000 ms", 60_000),
        ("90\u00a0s", 90_000),
        ("９０ｓ", 90_000),
        ("1分30秒", 90_000),
        ("1.001s", 1001),
        ("-5s", -5000),
    ],
)
def test_durations_read_as_people_say_them(text, milliseconds):
    assert DURATIONS.read(text) == (milliseconds, True)


@pytest.mark.parametrize(
    "text",
    ["", "s", "1,5 s", "0,500 s", "1 min 30", "30 s 1 min", "1 2", "5 MiB", "1.2.3", "1e3", "nan", "9" * 65],
)
def test_what_is_unclear_is_not_guessed(text):
    assert DURATIONS.read(text) is None


def test_a_fraction_of_the_base_unit_is_marked():
    assert DURATIONS.read("1.5ms") == (2, False)
    assert DURATIONS.read("1.0001 s") == (1000, False)


def test_binary_and_decimal_sizes_differ():
    assert [SIZES.read(text).value for text in ("16 MiB", "16mb", "0.5 KiB")] == [16 << 20, 16_000_000, 512]


def test_writing():
    written = [DURATIONS.write(ms) for ms in (1500, 60_000, 90_000, 120_000, 3_600_000, 60_001)]
    assert written == ["1500 ms", "60 s", "90 s", "2 min", "1 h", "60,001 ms"]
    assert [DURATIONS.about(ms) for ms in (0.42, 812.3, 1234, 60_043, 150_000)] == [
        "0.4 ms",
        "812 ms",
        "1.2 s",
        "60 s",
        "2.5 min",
    ]


@given(st.sampled_from([DURATIONS, SIZES]), st.integers(0, 2**31), st.sampled_from([1, 1000, 1024, 60_000]))
def test_what_is_written_reads_back_exactly(scale, number, factor):
    assert scale.read(scale.write(number * factor)) == (number * factor, True)


@given(st.text("0123456789.,_- msinh秒²½", max_size=12) | st.text())
def test_any_text_is_read_or_declined(text):
    if amount := DURATIONS.read(text):
        assert DURATIONS.read(DURATIONS.write(amount.value)) == (amount.value, True)
