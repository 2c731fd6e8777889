import msgspec
import pytest
from hypothesis import given, settings

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.policy.declarations import Policy, resolve
from siwc_desktop.core.policy.rules import cautions, entries_of, review, with_fix
from siwc_desktop.core.timing.record import AttemptTimer
from tests.core.policy.strategies import allowed, policies

HEADERS, RETRIES = "responseHeadersTimeoutMs", "maxRetries"


def problems(policy):
    return review(entries_of(policy)).problems


def test_the_defaults():
    assert resolve({}) == Policy(
        60_000,
        120_000,
        1_800_000,
        15_000,
        5,
        False,
        64 << 20,
        16 << 20,
        64 << 20,
        1_800_000,
        200_000,
        300_000,
        262_144,
    )


@pytest.mark.parametrize(
    ("policy", "key", "rule", "fix"),
    [
        ({HEADERS: 60_001}, RETRIES, "explicitly to 0 or 1", {RETRIES: 1}),
        ({HEADERS: "90s", RETRIES: 5}, RETRIES, "explicitly to 0 or 1", {RETRIES: 1}),
        ({HEADERS: "4 min"}, RETRIES, "explicitly to 0 or 1", {RETRIES: 0}),
        ({HEADERS: 180_001, RETRIES: 1}, HEADERS, "at most 360 s", {HEADERS: 180_000}),
        ({HEADERS: "7 min", RETRIES: 0}, HEADERS, "at most 360 s", {HEADERS: 360_000}),
        ({HEADERS: 90_000.4}, HEADERS, "whole number", {HEADERS: 90_000, RETRIES: 1}),
        ({HEADERS: True}, HEADERS, "not true", {}),
        ({HEADERS: 0}, HEADERS, "more than zero", {}),
        ({HEADERS: float("inf")}, HEADERS, "such as 90s", {}),
        (
            {"catalogTimeoutMs": 2**31},
            "catalogTimeoutMs",
            "2,147,483,647 ms",
            {"catalogTimeoutMs": 2**31 - 1},
        ),
        ({RETRIES: "always"}, RETRIES, "never unlimited", {RETRIES: 5}),
        ({RETRIES: 1.5}, RETRIES, "whole number", {RETRIES: 2}),
        ({RETRIES: 6}, RETRIES, "from 0 to 5", {RETRIES: 5}),
        ({RETRIES: False}, RETRIES, "not false", {}),
        ({"timing": "yes"}, "timing", "true or false", {"timing": True}),
        ({"timing": 0}, "timing", "true or false", {"timing": False}),
        ({"max_retry": 2}, "max_retry", "Did you mean maxRetries?", {RETRIES: 2}),
        ({"maxRetry": 2, RETRIES: 1}, "maxRetry", "Did you mean maxRetries?", {}),
        ({"outageWaitMs": -1}, "outageWaitMs", "zero or more", {"outageWaitMs": 0}),
        ({"outageWaitMs": "never"}, "outageWaitMs", "such as 90s", {}),
        ({"colour": 2}, "colour", "no such setting", {}),
        ({"maxEventBytes": "2 GiB"}, "maxEventBytes", "at most 1 GiB", {"maxEventBytes": 2**30}),
    ],
)
def test_a_problem_names_its_field_its_rule_and_a_fix(policy, key, rule, fix):
    [problem] = problems(policy)
    assert (problem.key, problem.fix.values) == (key, fix)
    assert rule in problem.rule


def test_all_problems_come_at_once():
    found = problems({HEADERS: "10 min", "streamIdleTimeoutMs": "soon", "timng": True})
    assert {problem.key for problem in found} == {HEADERS, RETRIES, "streamIdleTimeoutMs", "timng"}


def test_a_key_in_the_wrong_section_is_moved():
    entries = {("requestPolicy", "maxEventBytes"): 100}
    [problem] = review(entries).problems
    assert "belongs under limits" in problem.rule
    assert with_fix(entries, problem) == {("limits", "maxEventBytes"): 100}


def test_a_number_typed_without_its_unit_is_valid_but_queried():
    [caution] = cautions(review(entries_of({HEADERS: "90"})).accepted())
    assert caution.fix.values == {HEADERS: 90_000, RETRIES: 1}


def test_zero_turns_the_outage_wait_off_and_draws_no_note():
    values = review({("connection", "outageWaitMs"): "0"}).accepted()
    assert (resolve(values).outage_wait_ms, cautions(values)) == (0, [])
    assert cautions({"outageWaitMs": 300})[0].fix.values == {"outageWaitMs": 300_000}


def test_a_timing_record_keeps_the_settings_of_its_first_version():
    record = msgspec.to_builtins(AttemptTimer(resolve({"outageWaitMs": 0, RETRIES: 2})).finish())
    assert list(record["policy"].items()) == [
        (HEADERS, 60_000),
        ("streamIdleTimeoutMs", 120_000),
        ("streamTotalTimeoutMs", 1_800_000),
        ("catalogTimeoutMs", 15_000),
        (RETRIES, 2),
        ("timing", False),
        ("maxRequestBytes", 64 << 20),
        ("maxEventBytes", 16 << 20),
        ("maxOutputBytes", 64 << 20),
    ]


def test_a_mass_of_keys_is_refused_whole():
    with pytest.raises(SiwcError, match="10,000 keys"):
        problems({f"key{number}": 1 for number in range(10_000)})


@settings(max_examples=300)
@given(policies)
def test_the_rules_hold_and_every_fix_is_progress(policy):
    entries = entries_of(policy)
    found = review(entries).problems
    assert (not found) == allowed(policy)
    for problem in found:
        left = {each.place for each in review(with_fix(entries, problem)).problems}
        assert left <= {each.place for each in found} - {problem.place}
    while found:
        entries = with_fix(entries, found[0])
        found = review(entries).problems
    assert allowed(review(entries).values)
