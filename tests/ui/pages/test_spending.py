"""Where the credits went, the cache misses and the advice, on the Activity page."""

import asyncio
import time

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from siwc_desktop.core.settings import Saver
from siwc_desktop.core.usage.misses import Miss, MissCause
from siwc_desktop.core.usage.periods import DAY
from siwc_desktop.core.usage.writer import append
from siwc_desktop.ui.pages.activity import usage_section
from tests.core.usage.test_cache_health import HIT, UNKNOWN, run_bridge
from tests.support.catalogs import ASTRA, with_rates
from tests.support.usage import record_task, steps
from tests.support.waiting import until
from tests.support.window import click, dialog, find, open_window, sees, text_of


@pytest.fixture
async def provider_with_rates(signed_in, simulator, monkeypatch):
    monkeypatch.setattr(usage_section, "_LEDGER_SECONDS", 0.02)
    with_rates(simulator)
    await signed_in.catalog(refresh=True)
    await signed_in.acknowledge_plan_notice()
    return signed_in


@pytest.fixture
async def page(provider_with_rates):
    async with open_window(provider_with_rates, "activity", size=(800, 560), environ={"PATH": ""}) as window:
        await sees(window, "Waiting for the first request")
        yield window.page


def own(provider, *arguments, **options):
    return steps(*arguments, account=provider.read_accounts().active_id, **options)


async def record(provider, entries):
    await asyncio.to_thread(append, provider.home.usage_file, entries)


def shown(figures):
    return [(row.name, *(cell.shown for cell in row.cells)) for row in figures.table.rows]


async def test_misses_show_only_in_a_period_that_has_some_and_on_their_tasks_request(page):
    provider, report = page.provider, page.usage.report
    [earlier] = own(provider, 1, 100_000, at=time.time() - 2 * DAY)
    missed = earlier._replace(cached_tokens=0, miss=Miss(MissCause.EFFORT, 100_000))
    await asyncio.to_thread(record_task, provider.home, "t1", "Fix it", "/work", missed)
    await record(provider, own(provider, 20, 40_000))
    await until(lambda: shown(report.parts))
    assert shown(report.parts) == [
        ("New input", "30K", "1.5", "27%"),
        ("Cached input", "800K", "2", "36%"),
        ("Output", "8K", "2", "36%"),
    ]
    assert "miss" not in text_of(page).lower()
    await click(report, "Last 30 days")
    await until(report.misses.isVisible)
    assert shown(report.misses) == [("The effort or verbosity changed", "1", "100K", "4.8")]
    await record(provider, own(provider, 1, 10, "gpt-9"))
    await sees(report, "no rate is known: gpt-9")
    await until(lambda: page.tasks.rows.rows)
    page.show_task("t1")
    await sees(page.tasks, "Cache miss of 100K tokens · The effort or verbosity changed · about 4.8")


async def test_the_warning_comes_and_goes_with_recording_off_and_leads_to_the_check(page):
    await page.provider.set_usage_recording(False)
    await run_bridge(page.provider.home, *[UNKNOWN] * 8)
    await sees(page, "Steps keep missing the cache")
    await run_bridge(page.provider.home, *[HIT] * 9)
    await until(page.cache_warning.isHidden)
    await run_bridge(page.provider.home, *[UNKNOWN] * 8)
    await click(page, "Test the cache")
    await sees(page.window(), "Full check")
    await until(lambda: not find(page.window(), "Run…").visibleRegion().isEmpty())


async def test_one_key_turns_on_the_part_that_was_advised_and_the_advice_goes(page):
    await record(page.provider, own(page.provider, 100, 160_000))
    await sees(page, "70% of your credits went to reading long histories")
    button = find(page, "Compact earlier")
    button.setFocus()
    QTest.keyClick(button, Qt.Key.Key_Space)
    await until(page.usage.advice.isHidden)
    assert page.provider.read_settings().saver == Saver(compaction=True)
    assert page.window().focusWidget() not in (None, page.window(), button)


async def test_advice_about_the_default_model_leads_to_it_and_goes_once_it_is_changed(
    provider_with_rates, dsh_home
):
    async def make_default(model):
        await harness.apply(await harness.plan_default(dsh_home.profile("web"), model))
        await harness.status(only_with_plugin=True)

    provider = provider_with_rates
    await asyncio.to_thread(dsh_home.install, provider.home, "web")
    await record(provider, own(provider, 100, 40_000, ASTRA))
    async with open_window(provider, "activity", environ=dsh_home.env) as window:
        page, harness = window.page, window.context.harness
        await make_default(ASTRA)
        await sees(page, "100% of your credits went to your default model, GPT-6.2 Astra")
        await click(page, "Change the default…")
        question = await dialog(window)
        await sees(question, "Make GPT-6.1 Sol the default in DSH?")
        await click(question, "Make default")
        await sees(window, "They start on this model in web.")
        window.go("activity")
        await until(lambda: window.page is page and page.usage.advice.isHidden())
