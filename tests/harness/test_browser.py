"""The label, the notices and the card, in a real Chromium on DSH's real pages."""

import asyncio
import json
import re

import pytest
from playwright.sync_api import expect

from siwc_desktop.base.codes import Code
from siwc_desktop.base.i18n import catalog
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.bridge.plugin_reports import read_report
from siwc_desktop.simulator import faults
from tests.harness.visits import CARD, first_account, off_thread, visiting
from tests.support.dsh_page import allow, open_dsh, press
from tests.support.far_world import far_world
from tests.support.hosts import has_left
from tests.support.pdfs import damaged_pdf
from tests.support.waiting import until_blocking

MARKUP = "<b>Mine</b> & <img src=x>"


@pytest.fixture
def visitor(dsh_home, home, simulator):
    with visiting(dsh_home, home, simulator) as visit:
        yield visit


@pytest.fixture
def account(home):
    first_account(home)


@pytest.fixture
def visit(account, visitor):
    """Signed in, with the page open."""
    visitor.dsh.load()
    expect(visitor.dsh.label).to_be_visible()
    assert visitor.answers
    assert visitor.simulator.issued_tokens
    return visitor


def test_the_routes_need_dshs_cookie(visitor):
    visit = visitor
    origin, request = visit.dsh.host.origin, visit.page.request
    assert request.post(f"{origin}/api/siwc/card", data={"action": {"type": "SignIn"}}).status == 401
    assert request.get(f"{origin}/api/siwc/style").status == 401
    assert not visit.simulator.requests()


def test_a_signed_out_user_signs_in_from_the_card(visitor):
    visit, dsh = visitor, visitor.dsh
    dsh.load()
    expect(dsh.label).to_have_text("Not signed in to ChatGPT")
    dsh.open_settings()
    visit.start_sign_in(dsh.card).close()
    press(dsh.card, "Cancel")
    allow(visit.start_sign_in(dsh.card))
    expect(dsh.question).to_contain_text("You're using your ChatGPT plan")
    expect(dsh.question).to_be_visible()
    # This closes our dialog, and not DSH's Settings under it.
    visit.page.keyboard.press("Escape")
    expect(dsh.question).to_be_hidden()
    expect(dsh.card).to_contain_text("personal@example.com")
    press(visit.page.get_by_role("dialog"), "Close")

    visit.chat("The first answer.")
    expect(dsh.label).to_contain_text("Using ChatGPT plan")
    expect(dsh.label.get_by_role("link", name="Manage usage")).to_have_attribute("href", USAGE_URL)
    expect(dsh.notice).to_be_hidden()
    assert visit.provider.read_accounts().plan_notice_seen


def test_a_label_stays_text(visit):
    press(visit.dsh.label, "Using ChatGPT plan")
    visit.provider._parts.accounts.update_blocking(
        lambda stored: stored.with_account(stored.active_id, label=MARKUP)
    )
    expect(visit.dsh.card.get_by_role("group", name=MARKUP)).to_contain_text(MARKUP)
    assert visit.dsh.card.locator("b, img").count() == 0
    press(visit.dsh.label, "Close")


def test_the_limit_is_shown_for_our_provider_only(visit):
    dsh = visit.dsh
    visit.simulator.fail("responses", faults.usage_limit())
    dsh.send("More.")
    expect(dsh.notice).to_contain_text("Usage limit reached")
    expect(dsh.notice.get_by_role("link", name="Manage usage")).to_have_attribute("href", USAGE_URL)
    expect(dsh.label).not_to_contain_text("Using")

    (log,) = dsh.host.dsh_home.path.glob("sessions/*/*/session.v4.jsonl")
    session = dsh.host.resume(log.parent.name)
    model = dsh.host.models()[0]["id"]
    session.select("fine", "other")
    expect(dsh.label).to_be_hidden()
    expect(dsh.notice).to_be_hidden()
    session.select(model)
    expect(dsh.notice).to_be_visible()
    visit.chat("The limit has passed.")
    expect(dsh.notice).to_be_hidden()
    until_blocking(lambda: "USAGE_LIMIT_REACHED" in visit.logs())


def test_a_wait_what_is_left_out_and_a_failed_compact_are_shown_above_the_composer(visit):
    dsh, simulator = visit.dsh, visit.simulator
    simulator.fail("responses", faults.rate_limit(900))
    dsh.send("More.")
    expect(dsh.notice).to_contain_text(re.compile(r"The task goes on at \d+:\d\d"))
    (log,) = dsh.host.dsh_home.path.glob("sessions/*/*/session.v4.jsonl")
    session = dsh.host.resume(log.parent.name)
    session.cancel()
    expect(dsh.notice).to_be_hidden()

    assert session.run("Read it.", {"<b>a.pdf": damaged_pdf()}).text
    expect(dsh.notice).to_contain_text(re.compile("PDFs left out: .*a.pdf"))
    dsh.notice.get_by_role("button", name="Dismiss").press("Enter")
    expect(dsh.notice).to_be_hidden()
    expect(dsh.composer).to_be_focused()

    assert session.run("Old words. " * 2000).text
    simulator.fail("responses", faults.region_blocked())
    session.compact()
    expect(dsh.notice).to_contain_text(Code.REGION_UNSUPPORTED.message)
    expect(dsh.notice).to_contain_text("on SIWC Desktop's Network page")


def test_an_outage_says_what_is_awaited_and_until_when():
    with far_world(profile="web") as world:
        asyncio.run(Provider(world.home).acknowledge_plan_notice())
        with open_dsh(world.dsh, world.rows) as dsh:
            dsh.load()
            expect(dsh.label).to_contain_text("Using ChatGPT plan")
            until_blocking(dsh.host.models)
            world.proxy.stop()
            world.simulator.script("The network is back.")
            dsh.send("Hello.")
            expect(dsh.notice).to_contain_text(re.compile(r"Waiting for the network.*until \d+:\d\d"))
            expect(dsh.label.locator("[data-tone=success]")).to_be_hidden()
            world.proxy.start()
            expect(dsh.page.get_by_text("The network is back.")).to_be_visible()
            expect(dsh.notice).to_be_hidden()


def test_a_sign_in_that_ends_in_mid_task_is_renewed_in_place(visit):
    dsh = visit.dsh
    visit.simulator.invalidate_grants()
    visit.simulator.expire_access_tokens()
    dsh.send("And more.")
    expect(dsh.label).to_have_text("Sign-in ended")
    expect(visit.page.get_by_text("See the notice above the message box.").first).to_be_visible()
    # As in DSH Desktop, which must be given the link itself and no empty tab.
    visit.page.evaluate("""() => {
      const open = window.open;
      window.dshDesktop = {};
      window.opened = [];
      window.open = (link, ...rest) => opened.push(link) && open(link, ...rest);
    }""")
    allow(visit.start_sign_in(dsh.notice))
    assert visit.page.evaluate("() => delete window.dshDesktop && opened") == visit.links[-1:]
    expect(dsh.label).to_contain_text("Using ChatGPT plan")
    visit.chat("The task goes on.")
    until_blocking(lambda: "SIGN_IN_REQUIRED" in visit.logs())


@pytest.fixture
def lost_key(account, home):
    (key,) = (home.accounts_folder / "keys").iterdir()
    key.unlink()


def test_a_lost_key_shows_before_any_request_and_is_replaced_in_place(lost_key, visit):
    dsh = visit.dsh
    expect(dsh.label).to_have_text("Sign-in ended")
    expect(dsh.notice).to_contain_text("KEY_LOST")
    tab = visit.start_sign_in(dsh.notice)
    expect(dsh.notice.get_by_role("group").first).to_be_focused()
    allow(tab)
    expect(dsh.label).to_contain_text("Using ChatGPT plan")
    expect(dsh.composer).to_be_focused()
    visit.chat("It works again.")


def test_errors_follow_the_pages_language_and_not_the_apps(dsh_home, home, simulator):
    chinese = catalog("zh_CN")
    assert chinese["Dismiss"] != chinese["Close"]
    dsh_home.install(home, "web")
    with open_dsh(dsh_home, locale="zh-CN") as dsh:
        dsh.load()
        # DSH has asked for the models before our page could say its language.
        dsh.open_picker()
        expect(dsh.page.get_by_text(chinese["under Settings > ChatGPT in DSH"])).to_be_visible()
        dsh.page.keyboard.press("Escape")
        off_thread(first_account, home)
        expect(dsh.label).to_contain_text(chinese["Using ChatGPT plan"])
        # A new bridge is told the language again.
        bridge = dsh.host.bridge()
        bridge.kill()
        until_blocking(lambda: has_left(bridge))
        simulator.fail("responses", faults.region_blocked())
        dsh.send("你好")
        expect(dsh.page.get_by_text(chinese[Code.REGION_UNSUPPORTED.message]).first).to_be_visible()
        expect(dsh.page.get_by_text("在 SIWC Desktop 的“网络”页面").first).to_be_visible()


def test_a_page_that_throws_goes_off_alone(visit):
    def parts_off():
        visit.page.evaluate("0")  # Playwright answers a routed request only during one of its calls.
        return read_report(visit.home.root, visit.dsh.host.dsh_home.path, "web").parts_off

    def break_the_view(route):
        if "failure" in json.loads(route.request.post_data):
            route.fallback()
        else:
            route.fulfill(json={"view": {"title": "Broken", "sections": 7}})

    visit.dsh.open_settings()
    assert not parts_off()
    # Every answer is broken, because the page may also ask by itself at any moment.
    visit.page.route(CARD, break_the_view)
    visit.page.evaluate("window.dispatchEvent(new Event('focus'))")
    assert list(until_blocking(parts_off)) == ["browser"]
    expect(visit.dsh.card).to_be_hidden()
    visit.page.get_by_role("dialog").get_by_role("button", name="Close").click()
    visit.chat("Chat goes on.")


def test_a_page_that_lacks_a_service_says_so_and_still_starts(visit):
    def ask_for_more(route):
        response = route.fetch(timeout=0)
        script = response.text().replace("const SERVICES = [", "const SERVICES = ['retired', ")
        route.fulfill(
            response=response, body=script.replace("SERVICES_WAIT_MS = 60_000", "SERVICES_WAIT_MS = 0")
        )

    visit.page.route("**/plugins/**", ask_for_more)
    with visit.page.expect_request(lambda request: "no service retired" in (request.post_data or "")):
        visit.page.reload()
    expect(visit.page.get_by_role("textbox").last).to_be_visible()
