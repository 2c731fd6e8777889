import asyncio
import re
from contextlib import ExitStack, aclosing

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QListView

from siwc_desktop.base.locks import locked
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.catalog.context_size import read_size
from siwc_desktop.core.catalog.saver import SaverPart, saver_state
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.default_model import read_default_model
from siwc_desktop.simulator import Fault, Gate, Pause, Reply, Text, faults
from siwc_desktop.ui.kit.feedback import Notice
from siwc_desktop.ui.kit.inputs import Combo, Field, Switch
from tests.support.catalogs import SOL, with_rates
from tests.support.hosts import WebHost
from tests.support.waiting import until
from tests.support.window import (
    click,
    dialog,
    find,
    go,
    open_window,
    sees,
    text_of,
    type_into,
    visible,
)


@pytest.fixture
async def window(signed_in):
    await signed_in._parts.catalogs.refresh()
    await signed_in.acknowledge_plan_notice()
    async with open_window(signed_in, "models") as opened:
        yield opened


def listed(window):
    return find(window, "Models", QListView).model().stringList()


def enter_size(window, text):
    field = find(window, "Context size", Field)
    type_into(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)


async def test_plan_use_and_a_default_are_offered_only_once_dsh_is_connected(signed_in, dsh_home, simulator):
    await signed_in._parts.catalogs.refresh()
    async with open_window(signed_in, "models", environ=dsh_home.env) as window:
        await sees(window, "DSH is not connected")
        assert "Using ChatGPT plan" not in text_of(window)
        assert not find(window, "Make default…").isEnabled()
        for name in ("web", "sdk"):
            dsh_home.install(signed_in.home, name)
        harness, answered = window.context.harness, asyncio.Event()

        async def slow_status(status=harness.status, **options):
            await answered.wait()
            return await status(**options)

        harness.status = slow_status
        await go(window, "timing")
        await go(window, "models")
        await sees(window, "Checking DSH…")
        assert "DSH is not connected" not in text_of(window)
        answered.set()
        await sees(window, "Using ChatGPT plan")
        before = dsh_home.snapshot()
        with locked(signed_in.home.root / "dsh" / "packages.lock"):
            await click(window, "Make default…")
            await click(await dialog(window), "Make default")
            await sees(window, "Waiting for another SIWC Desktop process")
            await click(window, "Cancel")
            await until(lambda: window.toasts.text == "Cancelled. Nothing was changed.")
        assert dsh_home.snapshot() == before
        await click(window, "Make default…")
        await click(await dialog(window), "Make default")
        await sees(window, "They start on this model in web.")
        assert find(window, "Make default…") is None
        simulator.fail("responses", faults.usage_limit())
        await click(window, "Test this model")
        await sees(window, "Limit reached")
        assert "Using ChatGPT plan" not in text_of(window)
    assert read_default_model(read_profile(dsh_home.profile("web"))).model == "sample-2.1-orion"


async def test_a_model_that_dsh_saved_is_changed_only_while_dsh_runs(signed_in, dsh_home):
    await signed_in._parts.catalogs.refresh()
    dsh_home.install(signed_in.home, "web")
    web = dsh_home.profile("web")
    web.patch_paths[0].write_text("- {id: agent-default-model, config: {provider: other, model: theirs}}")
    async with open_window(signed_in, "models", environ=dsh_home.env) as window:
        await sees(window, "They start on another model.")
        await click(window, "Make default…")
        await sees(window, "Start DSH and try again, or pick the model in DSH.")
        with ExitStack() as stack:
            host = await asyncio.to_thread(stack.enter_context, WebHost(dsh_home))
            await until(
                lambda: any("default-model" in each.host.orders for each in signed_in.running() if each.host)
            )
            await click(window, "Try again")
            question = await dialog(window)
            assert "Have the running DSH save sample-2.1-orion" in text_of(question)
            await click(question, "Make default")
            await until(lambda: window.toasts.text == "The default model is set in web.", timeout=60)
            await sees(window, "They start on this model in web.")
            assert host.call("session/modelCatalog")["default"]["model"] == "sample-2.1-orion"


async def test_signed_out_it_leads_to_the_account_page(provider):
    async with open_window(provider, "models") as window:
        await click(window, "Go to Account")
        await until(lambda: window.page.name == "account")


async def test_the_first_fetch_can_be_cancelled_can_fail_and_can_be_repeated(signed_in, simulator):
    simulator.fail("models", Fault(hold=(gate := Gate()), drop=True), times=None)
    async with open_window(signed_in, "models") as window:
        await sees(window, "Fetching your models…")
        await click(window, "Cancel")
        await click(window, "Fetch models")
        gate.release()
        await sees(window, "No connection")
        assert find(window, "Check the network")
        simulator.clear_faults()
        await click(window, "Try again")
        await sees(window, "Sample-2.1-Orion")


async def test_a_catalog_timeout_has_a_sentence_as_its_headline(window, signed_in, simulator):
    await signed_in._parts.settings.update(lambda stored: stored.with_policy({"catalogTimeoutMs": 20}))
    simulator.fail("models", Fault(hang=True))
    await click(window, "Refresh")
    [notice] = await until(lambda: visible(window.page, Notice))
    assert re.fullmatch(r"[A-Z][^_]+ [^_]+\.", notice.title.text())
    assert notice.detail.text() == "TIMEOUT · SIWC_CATALOG_TIMEOUT"
    assert text_of(window).count("SIWC_CATALOG_TIMEOUT") == 1


async def test_it_lists_in_server_order_with_details_and_the_plan_label(window, signed_in):
    assert listed(window) == [model.name for model in signed_in._parts.catalogs.cached().models]
    for expected in (
        "sample-2.1-orion",
        "Text, Images",
        "low, medium, high, xhigh, max\n",
        "Manage usage",
    ):
        assert expected in text_of(window)
    assert find(window, "Context size", Field).placeholderText() == "500,000"


async def test_the_saved_copy_shows_at_once_with_its_age_and_survives_a_failed_refresh(signed_in, simulator):
    fetched = (await signed_in._parts.catalogs.refresh()).fetched_at
    simulator.fail("models", Fault(500), times=None)
    async with (
        aclosing(Provider(signed_in.home, clock=lambda: fetched + 601)) as later,
        open_window(later, "models") as window,
    ):
        assert "updated 10 minutes ago" in text_of(window)
        await click(window, "Refresh")
        await sees(window, "HTTP 500")
        assert "Sample-2.1-Orion" in listed(window)


async def test_refresh_shows_server_text_as_it_is(window, simulator):
    simulator.catalog = {"models": [{"slug": "x", "display_name": "<h1>Big</h1>", "visibility": "list"}]}
    await click(window, "Refresh")
    await sees(window, "<h1>Big</h1>")


async def test_an_account_with_no_models(signed_in, simulator):
    simulator.catalog = {"models": []}
    async with open_window(signed_in, "models") as window:
        await sees(window, "no models")


async def test_search(window):
    search = find(window, "Search models")
    type_into(search, " VEGA 1.5")
    assert listed(window) == ["Sample-1.5-Vega"]
    await sees(window, "sample-1.5-vega")
    type_into(search, "nothing")
    await click(window, "Clear the search")
    assert len(listed(window)) > 1


async def test_the_context_override_warns_saves_and_resets(window, signed_in):
    def overrides():
        return signed_in.read_settings().context_overrides

    type_into(find(window, "Search models"), "bare")
    await sees(window, "has no context size")
    enter_size(window, "lots")
    window.page.redraw()  # Before the save has begun.
    await sees(window, "Type a whole number")
    window.page.redraw()  # As when a background check ends.
    assert (find(window, "Context size", Field).text(), "Type a whole number" in text_of(window)) == (
        "lots",
        True,
    )
    enter_size(window, "0")
    await sees(window, "from 1 to")
    assert overrides() == {}
    enter_size(window, "32k")
    await sees(window, "A context this small")
    assert overrides() == {"sample-bare": 32_000}
    await click(window, "Use the catalog's size")
    await until(lambda: overrides() == {})

    type_into(find(window, "Context size", Field), "200,000")
    await go(window, "account")
    assert overrides() == {"sample-bare": 200_000}


@pytest.mark.parametrize(
    ("text", "size"),
    [("200000", 200_000), (" 1 000 000", 10**6), ("1.1M", 1_100_000), ("１２８Ｋ", 128_000)]
    + [(text, None) for text in ("200.000", "1,5", "-1", "1.0005k", "1e6", "k")],
)
def test_sizes_as_people_type_them(text, size):
    assert read_size(text) == size


async def test_the_reply_streams(window, simulator):
    simulator.script(Reply(Text(["Hel", Pause(until=(gate := Gate())), "lo <i>you</i>"])))
    await click(window, "Test this model")
    await sees(window, "Hel\n")
    gate.release()
    await sees(window, "Answered in")
    assert "Hello <i>you</i>" in text_of(window)
    assert [each.body["model"] for each in simulator.requests("responses")] == ["sample-2.1-orion"]


async def test_stop_closes_the_connection(window, simulator):
    simulator.script(Reply(Text(["Hel", Pause()])))
    await click(window, "Test this model")
    await sees(window, "Hel\n")
    await click(window, "Stop")
    await until(lambda: simulator.requests("responses")[0].disconnected)
    await sees(window, "Test this model")


async def test_a_usage_limit_offers_manage_usage(window, simulator):
    simulator.fail("responses", faults.usage_limit())
    await click(window, "Test this model")
    await sees(window, "Usage limit reached")
    await click(find(window, "Usage limit reached"), "Manage usage")
    assert window.opened == [USAGE_URL]
    assert len(simulator.requests("responses")) == 1


async def test_effort_and_verbosity_are_offered_where_supported_and_chosen_by_keyboard(
    window, signed_in, simulator
):
    def stored():
        model = signed_in.cached_catalog().models[0]
        return model.own_effort, model.own_verbosity

    effort, verbosity = find(window, "Default effort", Combo), find(window, "Verbosity", Combo)
    assert (effort.currentText(), verbosity.currentText()) == ("low", "Default")
    for combo in (effort, effort, effort, verbosity):
        QTest.keyClick(combo, Qt.Key.Key_Down)
        window.page.redraw()
    await until(lambda: stored() == ("xhigh", "low"))
    await click(window, "Restore the default verbosity")
    await until(lambda: verbosity.currentText() == "Default")
    assert (stored(), effort.currentText()) == (("xhigh", None), "xhigh")

    simulator.catalog["models"][0]["supported_reasoning_levels"] = [{"effort": "low"}]
    await click(window, "Refresh")
    await sees(window, "no longer offers the effort “xhigh”")
    await click(window, "Restore the default effort")
    await until(lambda: "no longer offers" not in text_of(window))
    type_into(find(window, "Search models"), "bare")
    assert visible(window.page, Combo) == []


async def test_a_model_is_added_once_its_test_is_answered_and_can_be_removed(window, signed_in, simulator):
    def submit(box, slug, size):
        type_into(find(box, "Slug", Field), slug)
        type_into(find(box, "Context size", Field), size)
        QTest.keyClick(find(box, "Context size", Field), Qt.Key.Key_Return)

    await click(window, "Add model…")
    box = await dialog(window)
    assert "on your ChatGPT plan" in text_of(box)
    submit(box, "sample-bare", "")
    assert "already lists" in text_of(box)
    assert "Type a whole number" in text_of(box)
    submit(box, "mistyped", "300k")
    await sees(box, "does not offer “mistyped”")
    simulator.script(Reply(Pause()))
    submit(box, "sample-2-lyra", "300k")
    await until(lambda: len(simulator.requests("responses")) == 2)
    QTest.keyClick(box, Qt.Key.Key_Escape)
    await until(lambda: simulator.requests("responses")[-1].disconnected)
    assert not signed_in.read_settings().models

    type_into(find(window, "Search models"), "sample-2-lyra")
    await click(window, "Add model…")
    box = await dialog(window)
    submit(box, find(box, "Slug", Field).text(), "300k")
    await until(lambda: window.toasts.text == "Model added")  # A poll can list it before the dialog closes.
    await sees(window, "The catalog does not list this model.")
    assert (len(listed(window)), find(window, "Context size", Field).text()) == (5, "300,000")
    await click(window, "Remove…")
    await click(await dialog(window), "Remove")
    await until(lambda: "sample-2-lyra" not in listed(window))
    assert "Added by you" not in text_of(window)


async def test_the_suggested_size_follows_the_slug_and_says_so_until_one_is_typed(window):
    await click(window, "Add model…")
    box = await dialog(window)
    slug, size = find(box, "Slug", Field), find(box, "Context size", Field)
    type_into(slug, "sample-3-vega")
    assert size.text() == "272,000"
    assert "only a guess: the size of Sample-1.5-Vega" in text_of(box)
    type_into(size, "300k")
    type_into(slug, "sample-3-orion")
    assert (size.text(), "guess" in text_of(box)) == ("300k", False)


async def test_a_model_added_without_a_size_is_mended_and_cannot_lose_it_again(window, signed_in):
    signed_in.home.settings_file.write_text('{"version": 1, "models": {"old": {"added": {}}}}')
    await until(lambda: "old" in listed(window))
    type_into(find(window, "Search models"), "old")
    await sees(window, "Newer DSH refuses to switch")
    enter_size(window, "272k")
    await until(lambda: "Newer DSH" not in text_of(window))
    enter_size(window, "")
    await sees(window, "needs a context size")
    assert signed_in.cached_catalog().find("old").context_window == 272_000


async def test_a_cost_is_shown_as_a_dated_estimate_only_where_it_is_known(window, simulator):
    assert "estimate" not in text_of(window)
    with_rates(simulator)
    await click(window, "Refresh")
    await until(lambda: "GPT-6.2 Astra" in listed(window))
    type_into(find(window, "Search models"), "astra")
    assert re.search(r"About 4× the cost of Sol\nAn estimate .* \d{4}-\d\d", text_of(window))


async def test_the_saver_asks_first_and_each_part_is_set_by_keyboard(window, signed_in, simulator):
    def parts_on():
        return [part.value for part in SaverPart if part.is_on(signed_in.read_settings())]

    with_rates(simulator)
    await signed_in.catalog(refresh=True)
    await signed_in.set_model(SOL, {"verbosity": "high"})
    window.page.redraw()
    switch = find(window, "Saver", Switch)
    await click(window, "Saver")
    await click(await dialog(window), "Cancel")
    assert (switch.isChecked(), parts_on()) == (False, [])
    await click(window, "Saver")
    question = await dialog(window)
    assert re.search("may cost quality(?s:.*)GPT-6 Luna.*may allow unsafe", text_of(question))
    await click(question, "Turn on")
    await sees(window, "Set by the saver.")
    assert (switch.isChecked(), saver_state(signed_in.read_settings())) == (True, "on")
    assert find(window, "Verbosity", Combo).currentText() == "low"
    assert find(window, "Restore the default verbosity") is None

    await click(window, "Parts…")
    box = await dialog(window)
    assert "Your own choice stays for GPT-6.1 Sol" in text_of(box)
    for part in (SaverPart.REVIEWS, SaverPart.TITLES, SaverPart.TITLES, SaverPart.COMPACTION):
        QTest.keyClick(find(box, part.label, Switch), Qt.Key.Key_Space)
        window.page.redraw()
    await until(lambda: parts_on() == ["verbosity", "titles", "searches"])
    await sees(window, "Saver (partly on)")
    await click(box, "Close")
    await click(window, "Saver")
    await until(lambda: find(window, "Verbosity", Combo).currentText() == "Default")
    assert (switch.isChecked(), parts_on()) == (False, [])


async def test_a_part_that_cannot_be_saved_says_so_in_the_dialog_and_goes_back(window, signed_in):
    signed_in.home.settings_file.with_suffix(".lock").unlink(missing_ok=True)
    signed_in.home.settings_file.with_suffix(".lock").mkdir()
    await click(window, "Parts…")
    box = await dialog(window)
    await click(box, SaverPart.TITLES.label)
    await until(box.problem.isVisible)
    assert not find(box, SaverPart.TITLES.label, Switch).isChecked()
