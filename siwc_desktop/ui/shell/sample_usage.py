"""A month of invented usage, for the demo and the pictures in the docs."""

import random
from collections.abc import Iterator, Sequence
from datetime import timedelta

from siwc_desktop.base.codes import Code
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.misses import Miss, MissCause
from siwc_desktop.core.usage.periods import CHART_DAYS, HOUR, day_of, midnight

_PROFILES = ("web", "web", "web", "desktop", "desktop", "headless")
_COMPACT_AT = 110_000
#: One step in this many misses the cache, for one of these causes.
_STEPS_TO_A_MISS = 45
_CAUSES = (MissCause.PAUSE, MissCause.PAUSE, MissCause.PAUSE, MissCause.EFFORT, MissCause.TOOLS)
#: How many days ago a limit was reached, and what else has failed.
_LIMIT_DAYS = (4, 12, 19)
_FAILURES = {
    0: Code.CONNECTION_LOST,
    2: Code.SERVICE_UNAVAILABLE,
    **dict.fromkeys(_LIMIT_DAYS, Code.USAGE_LIMIT_REACHED),
}


def sample_usage(now: float, accounts: Sequence[str], models: Sequence[str]) -> list[Entry]:
    """Oldest first. The first account and the first model are used most."""
    chance = random.Random(7)
    entries: list[Entry] = []
    for back in reversed(range(CHART_DAYS)):
        day = day_of(now) - timedelta(back)
        sessions = chance.randint(3, 7) if day.weekday() < 5 else chance.randint(0, 2)
        sessions = 11 if back in _LIMIT_DAYS else max(sessions, 7) if back in _FAILURES else sessions
        # Today's sessions end shortly before now, whatever the time of day.
        first, last = (midnight(day) + 9 * HOUR, midnight(day) + 18 * HOUR) if back else (now - 9 * HOUR, now)
        for number in range(sessions):
            account, model = (_favouring_the_first(chance, each) for each in (accounts, models))
            account = accounts[0] if back in _LIMIT_DAYS else account
            start = first + (last - first - HOUR / 4) * (number + 1) / sessions
            entries += _session(chance, Entry(start, account, model, chance.choice(_PROFILES), Purpose.CHAT))
        if code := _FAILURES.get(back):
            latest = entries[-1]
            entries.append(
                Entry(latest.at + 5, latest.account, latest.model, latest.profile, Purpose.CHAT, code)
            )
    return sorted(entries, key=lambda each: each.at)


def _favouring_the_first(chance: random.Random, choices: Sequence[str]) -> str:
    return chance.choices(choices, [1 / rank for rank in range(1, len(choices) + 1)])[0]


def _session(chance: random.Random, first: Entry) -> Iterator[Entry]:
    yield first._replace(purpose=Purpose.TITLE, input_tokens=420, output_tokens=14)
    context, cached, miss = 9000, 0, None
    for turn in range(1, chance.randint(8, 44)):
        entry = first._replace(at=first.at + 18 * turn, input_tokens=context, cached_tokens=cached)
        if context > _COMPACT_AT:
            yield entry._replace(purpose=Purpose.COMPACTION, output_tokens=2600)
            context, cached, miss = 14_000, 0, Miss(MissCause.COMPACTION, 14_000)
        elif chance.random() < 0.04:
            yield entry._replace(
                purpose=Purpose.SEARCH, input_tokens=11_000, cached_tokens=0, output_tokens=700
            )
        else:
            output = chance.randint(120, 1800)
            if cached and output % _STEPS_TO_A_MISS == 0:
                miss = Miss(_CAUSES[turn % len(_CAUSES)], cached)
            yield entry._replace(cached_tokens=0 if miss else cached, output_tokens=output, miss=miss)
            context, cached, miss = context + chance.randint(900, 7000), context, None
