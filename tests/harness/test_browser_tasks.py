"""A session's own account, and the tasks that a limit has paused, in a real Chromium on DSH's real pages."""

import asyncio
import re
import shutil
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import approve, faults
from tests.harness.visits import first_account, visiting
from tests.support.accounts import sign_in_blocking
from tests.support.dsh_page import allow, press
from tests.support.hosts import WebHost
from tests.support.tasks import store_tasks, task

ZONE = "Asia/Kathmandu"


def two_accounts(home):
    return first_account(home), sign_in_blocking(home, partial(approve, account="pro"), new=True)


def test_the_page_speaks_of_the_open_sessions_account(dsh_home, home, simulator):
    personal, work = two_accounts(home)
    dsh_home.install(home, "web")
    with WebHost(dsh_home) as host:
        old = host.session()
        assert old.run("Begun before.").text
    # As for a session from a release that kept no record: only its log names its account.
    shutil.rmtree(home.sessions_folder)
    asyncio.run(Provider(home).select_account(work.id))

    with visiting(dsh_home, home, simulator) as visit:
        dsh, page = visit.dsh, visit.page
        row = partial(dsh.card.get_by_role, "group", exact=True)

        def chat(answer):
            visit.chat(answer)
            return simulator.requests("responses")[-1].account

        dsh.load(old.id)
        expect(page.get_by_text("Begun before.").last).to_be_visible()
        expect(dsh.label).to_contain_text(personal.label)
        assert "siwc-session" not in page.url
        assert chat("Still personal.") == "plus"

        page.get_by_role("button", name="New session").last.click()
        expect(dsh.label).to_contain_text(work.label)
        visit.elsewhere(lambda provider: provider.pin_folder(personal.id, dsh_home.project))
        expect(dsh.label).to_contain_text(personal.label)
        visit.elsewhere(lambda provider: provider.unpin_folder(dsh_home.project))
        expect(dsh.label).to_contain_text(work.label)
        assert chat("On work.") == "pro"

        press(dsh.label, "Using ChatGPT plan")
        press(row(name=personal.label), "Use for new sessions")
        expect(row(name=personal.label)).to_contain_text("For new sessions")
        expect(row(name=work.label)).to_contain_text("This session's account")
        press(row(name=personal.label), "Check now")
        expect(row(name=personal.label)).to_contain_text("The account works.")
        assert simulator.requests("responses")[-1].account == "plus"
        press(row(name=personal.label), "Move session…")
        expect(dsh.question).to_contain_text("whole history goes to that account")
        press(dsh.question, "Cancel")
        press(dsh.label, "Close")
        assert chat("Still on work.") == "pro"

        page.evaluate("id => location.hash = `siwc-session=${id}`", old.id)
        expect(page.get_by_text("Still personal.")).to_be_visible()
        press(dsh.label, "Using ChatGPT plan")
        press(row(name=work.label), "Move session…")
        press(dsh.question, "Move")
        expect(row(name=work.label)).to_contain_text("This session's account")
        press(dsh.label, "Close")
        assert chat("Moved.") == "pro"


def test_the_limit_pauses_tasks_until_the_user_continues_them(dsh_home, home, simulator):
    personal, _ = two_accounts(home)
    with visiting(dsh_home, home, simulator, timezone_id=ZONE) as visit:
        dsh, page = visit.dsh, visit.page
        item = partial(dsh.paused.get_by_role, "group")
        simulator.fail("responses", faults.usage_limit(), times=None)
        sessions = {title: dsh.host.session() for title in ("Fix the <b>cart", "Write docs", "Tidy up")}
        for title, session in sessions.items():
            assert session.run(title).outcome == "USAGE_LIMIT_REACHED"
        dsh.load(sessions["Write docs"].id)
        expect(dsh.paused.get_by_role("link")).to_have_text(["Write docs", "Tidy up", "Fix the <b>cart"])
        expect(dsh.notice.locator(".siwc-button").first).to_have_text("Manage usage")
        expect(dsh.notice.locator("[data-primary]")).to_have_text(["Manage usage"])
        expect(dsh.notice).to_contain_text(re.compile(r"First refused: .*\d:\d\d"))
        expect(dsh.label).not_to_contain_text("limit")
        assert not re.search("Move|try again", dsh.notice.inner_text())

        dsh.paused.get_by_role("link", name="Tidy up").click()
        expect(dsh.paused.get_by_role("link").first).to_have_text("Tidy up")

        later = (datetime.now(ZoneInfo(ZONE)) + timedelta(days=2)).replace(
            hour=9, minute=5, second=0, microsecond=0
        )
        dsh.paused.get_by_role("button", name="Continue at…").first.press("Enter")
        when = dsh.question.get_by_label("Date and time")
        expect(when).to_have_value("")
        when.fill("2020-01-01T09:05")
        when.press("Enter")
        expect(dsh.question.get_by_role("alert")).to_contain_text("That time has passed")
        when.fill(f"{later:%Y-%m-%dT%H:%M}")
        press(dsh.question, "Set time")
        expect(dsh.paused).to_contain_text(re.compile(r"Continues: .*9:05"))
        assert list(visit.provider.orders.scheduled().values()) == [later.timestamp()] * 3
        dsh.paused.get_by_role("button", name="Cancel set time").first.click()
        expect(dsh.paused).not_to_contain_text("Continues")
        assert not visit.provider.orders.scheduled()
        assert len(simulator.requests("responses")) == 3

        press(dsh.notice, "Check now")
        expect(dsh.notice).to_contain_text("ChatGPT refused the check")
        simulator.clear_faults()
        press(dsh.notice, "Check now")
        expect(dsh.notice).not_to_contain_text("Usage limit reached")
        simulator.script("Tidied.")
        press(item(name="Tidy up"), "Continue")
        expect(page.get_by_text("Tidied.")).to_be_visible()
        expect(dsh.paused).to_contain_text("2 tasks are paused")

        visit.elsewhere(lambda provider: provider.sign_out(personal.id))
        expect(dsh.notice).to_contain_text("This session's account is signed out")
        expect(dsh.paused.get_by_role("button")).to_have_count(0)
        allow(visit.start_sign_in(dsh.notice))
        press(dsh.paused, "Continue all")
        expect(dsh.notice).to_be_hidden()
        # After four refusals: the check, and each task once.
        simulator.wait_for(
            lambda: [each.account for each in simulator.requests("responses")][4:] == ["plus"] * 4
        )

        many = (task(f"t{n}", "paused", title="Long words " * 15, account=personal.id) for n in range(50))
        store_tasks(home, *many)
        expect(dsh.paused).to_contain_text("50 tasks are paused")
        expect(item()).to_have_count(3)
        dsh.paused.get_by_role("button", name="Show all").press("Enter")
        expect(item()).to_have_count(50)
        assert dsh.notice.bounding_box()["height"] < 200
        dsh.paused.get_by_role("button", name="Dismiss").press("Enter")
        expect(dsh.notice).to_be_hidden()
        expect(dsh.composer).to_be_focused()
