"""What `siwc usage` says of the real DSH's cache misses and default model."""

import pytest

from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.notices import NoticeKind
from siwc_desktop.core.usage.writer import append
from tests.support.catalogs import ASTRA, SOL, with_rates
from tests.support.commands import Siwc
from tests.support.hosts import WebHost
from tests.support.usage import steps
from tests.support.waiting import until_blocking
from tests.support.world import temporary_world

LONG = "A long start. " * 6000


@pytest.fixture
def world():
    with temporary_world() as made:
        with_rates(made.simulator)
        Siwc(made.home)("models")
        yield made


def test_a_change_of_effort_has_its_cost_and_a_dead_cache_is_announced_once(world):
    def run(session, count):
        for _ in range(count):
            assert session.run("Go on.").outcome == "completed"

    provider, siwc = Provider(world.home), Siwc(world.home)
    feed = provider.notices()
    with WebHost(world.dsh) as host:
        session = host.session()
        session.select(SOL, reasoningEffort="low")
        session.run(LONG)
        run(session, 2)
        session.select(SOL, reasoningEffort="high")
        run(session, 2)
        until_blocking(lambda: len(provider.tasks.attempts(session.id, 9)) == 5)
        causes = [each.miss and each.miss.cause for each in provider.tasks.attempts(session.id, 9)]
        assert causes == [None, "effort", None, None, None]
        [miss] = until_blocking(lambda: siwc.json("usage")["misses"])
        assert (miss["cause"], miss["steps"]) == ("effort", 1)
        assert miss["tokens"] > len(LONG) // 4
        assert miss["extraCredits"] == pytest.approx(miss["tokens"] * 47.5 / 1e6)
        assert "keep missing" not in siwc("usage").stdout

        world.simulator.cache.rule = "off"
        run(session, 9)
        assert [each.kind for each in until_blocking(feed.poll)] == [NoticeKind.CACHE_MISSING]
    with WebHost(world.dsh) as host:
        run(host.resume(session.id), 10)
    until_blocking(lambda: not provider.running())
    assert NoticeKind.CACHE_MISSING not in [each.kind for each in feed.poll()]
    text = siwc("usage").stdout
    assert all(words in text for words in ("No known cause", "Steps keep missing", "siwc check --full"))


def test_advice_about_the_default_model_ends_with_its_command(world):
    siwc = Siwc(world.home, **world.dsh.variables)
    append(world.home.usage_file, steps(100, 40_000, ASTRA))
    assert siwc.json("usage")["advice"] is None
    world.dsh.install(world.home, "headless")
    for profile in ("web", "headless"):
        siwc("dsh", "default", ASTRA, "--profile", profile)
    for command in siwc.json("usage")["advice"]["command"].split(" && "):
        siwc(*command.split()[1:])
    assert siwc.json("dsh", "default", "--profile", "web")["model"] == SOL
    assert siwc.json("usage")["advice"] is None
