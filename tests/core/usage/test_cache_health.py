import random
from contextlib import aclosing

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.cache_health import Health, Outcome, keeps_missing
from siwc_desktop.core.usage.live import Host, Stage
from siwc_desktop.core.usage.misses import Miss, MissCause
from siwc_desktop.core.usage.notices import NoticeKind
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.tracker import Ending

HIT = Ending(None, tokens=(50_000, 48_000, 100, 0))
FIRST = Ending(None, tokens=(9000, 0, 100, 0))
UNKNOWN = Ending(None, tokens=(50_000, 0, 100, 0), miss=Miss(MissCause.UNKNOWN, 48_000))
PAUSE = UNKNOWN._replace(miss=Miss(MissCause.PAUSE, 48_000))


async def run_bridge(home, *endings):
    async with aclosing(Provider(home)) as provider:
        provider.announce_host(Host("web"))
        for ending in endings:
            tracked = provider._parts.tracker.begin("gpt-6.1-sol", None, "session", 1)
            tracked.enter(Stage.UPLOADING)
            tracked.end(ending)


@pytest.mark.parametrize(("hit_rate", "changes"), [(0.95, 0), (0.85, 0), (1 / 6, 1)])
def test_chance_neither_starts_the_warning_nor_ends_it(hit_rate, changes):
    chance, health, seen = random.Random(1), Health(), 0
    for _ in range(20_000):
        before, health = health, health.after(Outcome(1, chance.random() > hit_rate))
        seen += health.keeps_missing != before.keeps_missing
    assert seen == changes


@pytest.mark.parametrize("recording", [True, False])
async def test_it_notifies_once_over_restarts_and_again_only_after_the_cache_has_worked(provider, recording):
    async def after(*endings):
        await run_bridge(provider.home, *endings)
        return keeps_missing(provider.home.cache_steps_file, provider.clock()), [
            each.kind for each in feed.poll()
        ]

    await provider.set_usage_recording(recording)
    feed, news = provider.notices(), [NoticeKind.CACHE_MISSING]
    assert await after(*[HIT] * 5, *[PAUSE] * 12) == (False, [])
    assert await after(FIRST, *[UNKNOWN] * 4) == (False, [])
    assert await after(FIRST, HIT, *[UNKNOWN] * 4) == (True, news)
    assert await after(*[UNKNOWN] * 12) == (True, [])
    assert await after(*[FIRST] * 12, HIT, HIT, HIT) == (True, [])
    assert not keeps_missing(provider.home.cache_steps_file, provider.clock() + 8 * DAY)
    assert await after(*[HIT] * 6) == (False, [])
    assert await after(*[UNKNOWN] * 8) == (True, news)
    costs = {each.cause: each.steps for each in provider.open_ledger().spending(0).misses}
    assert costs == ({"unknown": 28, "pause": 12} if recording else {})
    await provider.clear_usage()
    assert provider.open_ledger().spending(0).misses == ()


async def test_a_damaged_file_is_made_again(provider):
    path = provider.home.cache_steps_file
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b'{"keepsMissing": tr\xff')
    assert not keeps_missing(path, provider.clock())
    await run_bridge(provider.home, *[UNKNOWN] * 8)
    assert keeps_missing(path, provider.clock())


async def test_clearing_the_usage_ends_the_warning(provider):
    await run_bridge(provider.home, *[UNKNOWN] * 8)
    assert keeps_missing(provider.home.cache_steps_file, provider.clock())
    await provider.clear_usage()
    assert not keeps_missing(provider.home.cache_steps_file, provider.clock())
