import pytest

from siwc_desktop.core.policy.declarations import Policy
from siwc_desktop.core.timing.advice import Remedy, advise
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
        (HEALTHY + [timed_out(size=40_000)] * 3, "3 requests of ordinary size", Remedy.CHECK_NETWORK),
        ([completed(size=2_400_000)] * 30 + [timed_out()] * 3, "ordinary size", Remedy.CHECK_NETWORK),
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
