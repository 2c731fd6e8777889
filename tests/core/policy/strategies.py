"""Policies, valid and not, that crowd around the boundaries of the rules."""

from hypothesis import strategies as st

from siwc_desktop.core.policy.declarations import SETTINGS, ValueKind

_EDGES = [1, 999, 59_999, 60_000, 60_001, 120_000, 180_000, 180_001, 360_000, 360_001, 2**31 - 1]
_GOOD = {
    ValueKind.DURATION: st.sampled_from(_EDGES) | st.integers(1, 400_000),
    ValueKind.WAIT: st.sampled_from([0, *_EDGES]),
    ValueKind.RETRIES: st.integers(0, 5) | st.integers(0, 1),
    ValueKind.TOKENS: st.sampled_from([0, 200_000]) | st.integers(20_000, 10_000_000),
    ValueKind.SWITCH: st.booleans(),
    ValueKind.SIZE: st.integers(1, 2**30),
}
_ANY = st.sampled_from(
    [0, -1, 1, 6, 2**30 + 1, 2**31, 2**70, 1.5, 0.4, 70_000.5, True, False, None, "always", "soon"]
) | st.sampled_from([200, 19_999])
_KEYS = st.sampled_from([*SETTINGS, "maxRetry", "responseHeaderTimeoutMs", "max_event_bytes", "colour"])

#: Each value is valid alone; together they may not be.
plausible = st.fixed_dictionaries({}, optional={key: _GOOD[each.kind] for key, each in SETTINGS.items()})
policies = plausible | st.builds(dict.__or__, plausible, st.dictionaries(_KEYS, _ANY, max_size=3))


def allowed(policy):
    """The rules, stated again with none of the product's code."""
    sizes = {"maxRequestBytes", "maxEventBytes", "maxOutputBytes", "maxSummaryBytes"}
    timeouts = {"responseHeadersTimeoutMs", "streamIdleTimeoutMs", "streamTotalTimeoutMs", "catalogTimeoutMs"}
    ranges = dict.fromkeys(sizes, (1, 2**30)) | dict.fromkeys([*timeouts, "summaryTimeoutMs"], (1, 2**31 - 1))
    ranges |= {"maxRetries": (0, 5), "outageWaitMs": (0, 2**31 - 1), "compactAtTokens": (0, 10**8)}
    for key, value in policy.items():
        if key == "timing":
            if type(value) is not bool:
                return False
        elif key not in ranges or type(value) is not int or not ranges[key][0] <= value <= ranges[key][1]:
            return False
    if 0 < policy.get("compactAtTokens", 0) < 20_000:
        return False
    headers, retries = policy.get("responseHeadersTimeoutMs", 60_000), policy.get("maxRetries")
    return headers <= 60_000 or (retries in (0, 1) and (retries + 1) * headers <= 360_000)
