"""Entries for the usage ledger."""

import random

from siwc_desktop.core.usage.entries import CANCELLED, OK, Entry, Purpose

_OUTCOMES = [OK] * 36 + [CANCELLED, "TIMEOUT", "RATE_LIMIT", "USAGE_LIMIT_REACHED"]


def assorted(count, now, seconds):
    """Oldest first, evenly over the `seconds` before `now`: 5 models, 3 accounts, 4 profiles, 6 purposes."""
    pick, purposes = random.Random(count), list(Purpose)
    for number in range(count):
        tokens = pick.randrange(100_000)
        yield Entry(
            int(now - seconds * (1 - number / count)) + 0.5,
            pick.choice("abc") * 16,
            f"sample-1.5-{pick.choice(('vega', 'lyra', 'mini', 'nano', 'code'))}",
            pick.choice(("web", "desktop", "sdk", "headless")),
            pick.choice(purposes),
            pick.choice(_OUTCOMES),
            1,
            tokens,
            tokens // 2,
            tokens // 50,
        )
