import pytest

from siwc_desktop.base.codes import Code, Deadline
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.policy.declarations import Policy, resolve
from siwc_desktop.core.policy.rules import review
from siwc_desktop.core.timing.advice import Remedy, advise
from siwc_desktop.core.timing.record import describe_outcome
from tests.support.timing import POLICY, completed, failed, timed_out

HEALTHY = [completed()] * 30
STREAMING = {"headers": 500.0, "first_event": 600.0, "end": 200_000.0}


@pytest.mark.parametrize(
    ("records", "words", "remedy"),
    [
        (
            HEALTHY + [timed_out()] * 3,
            "60 s headers limit are on very large requests (around 2.4 MiB)",
            Remedy.COMPACT,
        ),
        (HEALTHY + [timed_out(size=40_000)] * 3, "3 requests of ordinary size", Remedy.RAISE_LIMIT),
        ([completed(size=2_400_000)] * 30 + [timed_out()] * 3, "ordinary size", Remedy.RAISE_LIMIT),
        (
            HEALTHY + [failed("STREAM_IDLE_TIMEOUT", **STREAMING)] * 3,
            "sent nothing for 2 min",
            Remedy.CHECK_NETWORK,
        ),
        (
            HEALTHY + [failed("SIWC_STREAM_TOTAL_TIMEOUT_FROM_HEADERS", **STREAMING)] * 3,
            "30 min total limit",
            Remedy.RAISE_LIMIT,
        ),
        (HEALTHY + [completed(headers=55_005.0)] * 3, "waits 55 s or more", Remedy.COMPACT),
        ([completed(cached=1000)] * 20, "Only 10%", None),
    ],
)
def test_advice_follows_the_evidence(records, words, remedy):
    advice = advise(records, POLICY)
    assert words in advice.sentence
    assert advice.remedy == remedy


@pytest.mark.parametrize(
    "records",
    [
        [],
        HEALTHY,
        HEALTHY + [timed_out()] * 2,
        HEALTHY * 30 + [timed_out()] * 3,
        HEALTHY + [timed_out(policy=Policy(response_headers_timeout_ms=10_000))] * 9,
        HEALTHY + [failed("CANCELLED", end=59_000.0)] * 9,
        [completed(tokens=500, cached=0)] * 50,
    ],
)
def test_thin_or_outdated_evidence_gives_no_advice(records):
    assert advise(records, POLICY) is None


def test_a_limit_that_was_set_too_low_is_named():
    hasty = Policy(response_headers_timeout_ms=500)
    assert advise([timed_out(1000, hasty)] * 3, hasty).remedy == Remedy.RAISE_LIMIT


def test_a_slow_server_is_offered_each_longer_wait_that_the_rules_allow():
    values, offered = {}, []
    while (advice := advise([timed_out(1000, resolve(values))] * 3, resolve(values))).proposal:
        offered.append(advice.proposal.command.removeprefix("siwc policy set "))
        values = review(advice.proposal.applied_to(values)).accepted()
    assert offered == [
        "responseHeadersTimeoutMs=2min maxRetries=1",
        "responseHeadersTimeoutMs=3min maxRetries=1",
        "responseHeadersTimeoutMs=6min maxRetries=0",
    ]
    assert advice.remedy is Remedy.CHECK_NETWORK


def test_the_offer_covers_the_slowest_answer_seen_and_adds_no_retry():
    policy, patient = Policy(max_retries=0), Policy(response_headers_timeout_ms=180_000, max_retries=1)
    records = [completed(headers=130_000.0, policy=patient), *[timed_out(1000, policy)] * 3]
    proposal = advise(records, policy).proposal
    assert proposal.values == {"responseHeadersTimeoutMs": 180_000, "maxRetries": 0}
    assert proposal.describe() == "Headers timeout: 60 s → 3 min"


def test_undoing_restores_unset_values_and_never_a_later_change():
    before = {"maxRetries": 4}
    proposal = advise([timed_out(1000)] * 3, resolve(before)).proposal
    saved = review(proposal.applied_to(before)).accepted() | {"timing": True}
    assert review(proposal.undone_in(saved, before)).accepted() == {"maxRetries": 4, "timing": True}
    with pytest.raises(SiwcError, match="POLICY_CONFLICT"):
        proposal.undone_in(saved | {"maxRetries": 0}, before)


def test_every_outcome_has_a_sentence():
    assert describe_outcome(Deadline.HEADERS) == "ChatGPT did not begin to answer in time."
    unknown = describe_outcome("FROM_A_NEWER_VERSION")
    for outcome in ("OK", "CANCELLED", "INTERNAL_ERROR", *Code, *Deadline):
        assert describe_outcome(outcome) != unknown
        assert describe_outcome(outcome).endswith(".")
        assert "`" not in describe_outcome(outcome)
