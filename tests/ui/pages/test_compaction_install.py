"""The bundle on the real DSH: three clicks in the window put our backend in force, and two take it out."""

import asyncio
import json

import pytest

from siwc_desktop.base.locks import locked
from siwc_desktop.core.catalog.context_size import with_override
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.compaction.composition import compose
from siwc_desktop.dsh.compaction.survey import installed_bundle
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.simulator import faults
from tests.support.hosts import MODEL, SdkHost, WebHost, is_summary
from tests.support.waiting import until
from tests.support.window import click, dialog, open_window, sees
from tests.support.world import temporary_world

pytestmark = pytest.mark.xdist_group("dsh-bundle")

#: DSH's own settings then compact at about 54,000 tokens, and keep the last 19,000.
CONTEXT = 120_000
SUMMARY = "A short checkpoint."
TAIL = "The newest words."
OVERFLOW = faults.api_error(400, "context_length_exceeded")


@pytest.fixture(scope="module")
def world():
    with temporary_world() as world:
        world.simulator.respond_with(lambda record: SUMMARY if is_summary(record) else "Answer.")
        yield world


def prompt(number, kilobytes=8):
    return f"Part {number}. " + "Old words " * 100 * kilobytes


def by_pressure(session, simulator):
    for text in (prompt(0, 130), f"{prompt(1, 100)} {TAIL}", "Go on."):
        if (turn := session.run(text)).data("compaction/end"):
            return turn
    pytest.fail("the pressure never started a compaction")


def by_overflow(session, simulator):
    session.run(prompt(0))
    simulator.fail("responses", OVERFLOW)
    return session.run(TAIL)


def by_command(session, simulator):
    session.run(prompt(0))
    simulator.script(TAIL)
    session.run("And now?")
    turn = session.compact()
    session.run("Go on.")
    return turn


def assert_stock_backend_runs(session, simulator):
    simulator.clear_requests()
    turn = by_overflow(session, simulator)
    [summary] = turn.data("compaction/summary")
    assert summary["maxTokens"] == 65_536
    assert any(map(is_summary, simulator.requests("responses")))


def assert_compacts(session, simulator, trigger):
    simulator.clear_requests()
    turn = trigger(session, simulator)

    [summary], [end] = turn.data("compaction/summary"), turn.data("compaction/end")
    assert "maxTokens" not in summary
    assert "error" not in end
    *_, before, asked, after = simulator.requests("responses")
    assert is_summary(asked)
    assert "max_output_tokens" not in asked.body
    history_before, history_after = json.dumps(before.body["input"]), json.dumps(after.body["input"])
    assert len(history_after) < len(history_before)
    assert "Part 0." in history_before
    assert "Part 0." not in history_after
    assert SUMMARY in history_after
    assert TAIL in history_after


def on_web(world, check, *triggers):
    with WebHost(world.dsh) as host:
        for preset in ("standard", "ptc", "minimal", "cordis"):
            for arguments in [(trigger,) for trigger in triggers] or [()]:
                check(host.session(preset), world.simulator, *arguments)


def on_sdk(world, check, *triggers):
    with SdkHost(world.dsh) as host:
        for arguments in [(trigger,) for trigger in triggers] or [()]:
            check(host.session(), world.simulator, *arguments)


async def cancel_while_waiting(window, start, confirm):
    with locked(window.context.provider.home.root / "dsh" / "packages.lock"):
        await click(window, start)
        await click(await dialog(window), confirm)
        await sees(window, "Waiting for another SIWC Desktop process")
        await click(window, "Cancel")
        await until(lambda: not window.page.changing)
    assert window.toasts.text == "Cancelled. Nothing was changed."


@pytest.mark.parametrize(
    ("name", "drive", "triggers"),
    # The SDK has no way to send /compact.
    [("web", on_web, (by_pressure, by_overflow, by_command)), ("sdk", on_sdk, (by_pressure, by_overflow))],
    ids=["web", "sdk"],
)
async def test_clicks_in_the_window_install_a_bundle_and_roll_it_back(world, name, drive, triggers):
    provider, profile = Provider(world.home), world.dsh.profile(name)
    await provider._parts.settings.update(lambda stored: with_override(stored, MODEL, CONTEXT))
    await asyncio.to_thread(drive, world, assert_stock_backend_runs)
    before = compose(profile).root.plain()

    async with open_window(provider, "compaction", environ=world.dsh.env) as window:
        window.page.show_profile(name)
        await click(window, "Review bundle")
        await cancel_while_waiting(window, "Install…", "Install")
        assert installed_bundle(read_profile(profile)) is None
        await click(window, "Install…")
        await click(await dialog(window), "Install")
        await sees(window, "The bundle is installed.")
        await sees(window, "restart it")

        await asyncio.to_thread(drive, world, assert_compacts, *triggers)

        await cancel_while_waiting(window, "Roll back…", "Roll back")
        assert installed_bundle(read_profile(profile)) is not None
        await click(window, "Roll back…")
        await click(await dialog(window), "Roll back")
        await sees(window, "The bundle was removed.")
    await provider.aclose()
    assert compose(profile).root.plain() == before
