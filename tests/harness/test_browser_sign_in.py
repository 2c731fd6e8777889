"""Signing in inside DSH, from a first visit to the first message, in a real Chromium."""

import pytest
from playwright.sync_api import expect

from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.simulator import Fault, Gate, Reply, Usage, faults
from tests.harness.visits import first_account, visiting
from tests.support.catalogs import SOL, with_rates
from tests.support.dsh_page import allow, press
from tests.support.waiting import until_blocking


def default_model(dsh):
    return dsh.host.call("session/modelCatalog")["default"]


@pytest.mark.parametrize("workspace", [True, False])
def test_the_first_message_after_a_sign_in_goes_to_the_offered_model(dsh_home, home, simulator, workspace):
    with_rates(simulator)
    with visiting(dsh_home, home, simulator, on_plan=False, workspace=workspace) as visit:
        dsh = visit.dsh
        dsh.load()
        if workspace:
            dsh.open_picker()
            expect(visit.page.get_by_text("Sign in under Settings > ChatGPT in DSH.")).to_be_visible()
            visit.page.keyboard.press("Escape")
        dsh.open_settings()
        allow(visit.start_sign_in(dsh.card))
        *_, last = (model["id"] for model in until_blocking(dsh.host.models))
        choice = dsh.question.get_by_role("combobox", name="Model")
        expect(choice).to_have_value(SOL)
        expect(choice.get_by_role("option").first).to_have_text("GPT-6.2 Astra · 4× cost")
        expect(dsh.question).to_contain_text("An estimate")
        assert "sing ChatGPT plan" not in dsh.card.inner_text()
        assert "using" not in dsh.question.inner_text()
        assert default_model(dsh)["provider"] == "deepseek-official"

        choice.select_option(last)
        press(dsh.question, "Use this model")
        expect(dsh.question).to_be_hidden()
        expect(dsh.card).to_contain_text("Using ChatGPT plan")
        until_blocking(lambda: default_model(dsh)["provider"] == PROVIDER_ID)
        if workspace:
            press(visit.page.get_by_role("dialog"), "Close")
        else:
            dsh.host.call("workspace/create", request={"path": str(dsh_home.project)})
            visit.page.reload()
        expect(dsh.label).to_contain_text("Using ChatGPT plan")
        visit.chat("The first answer.")
        assert [each.body["model"] for each in simulator.requests("responses")] == [last]


def test_a_model_that_the_user_chose_stays_until_they_take_the_offer(dsh_home, home, simulator):
    with visiting(dsh_home, home, simulator, on_plan=False) as visit:
        dsh = visit.dsh
        dsh.host.session(model="fine", provider="other")
        until_blocking(lambda: default_model(dsh)["provider"] == "other")
        dsh.load()
        dsh.open_settings()
        allow(visit.start_sign_in(dsh.card))
        expect(dsh.question.get_by_role("combobox")).to_be_visible()
        visit.page.keyboard.press("Escape")
        expect(dsh.question).to_be_hidden()
        expect(dsh.card).to_contain_text("DSH is set to another provider")
        press(visit.page.get_by_role("dialog"), "Close")
        dsh.send("Hello.")
        expect(visit.page.get_by_text("Other answer.")).to_be_visible()
        assert not simulator.requests("responses")

        dsh.open_settings()
        press(dsh.card, "Use this model")
        expect(dsh.card).to_contain_text("Using ChatGPT plan")
        press(visit.page.get_by_role("dialog"), "Close")
        visit.chat("Now on the plan.")


def test_adding_an_account_stays_in_the_card_through_each_mishap(dsh_home, home, simulator):
    first_account(home)
    with visiting(dsh_home, home, simulator) as visit:
        dsh, page = visit.dsh, visit.page
        dsh.load()
        simulator.fail("responses", faults.usage_limit())
        dsh.send("More.")
        expect(dsh.notice).to_contain_text("Usage limit reached")
        dsh.open_settings()

        simulator.fail("discovery", Fault(hold=(gate := Gate())))
        with page.context.expect_page() as opened:
            dsh.card.get_by_role("button", name="Add account").press("Enter")
        expect(opened.value.get_by_text("Waiting for ChatGPT's sign-in page…")).to_be_visible()
        expect(dsh.card.get_by_role("group", name="Contacting ChatGPT…")).to_be_focused()
        assert "keyring" not in dsh.card.inner_text()
        gate.release()
        expect(dsh.card).to_contain_text("Continue in your browser")

        # The second click of a double click lands on whatever has taken the first button's place.
        dsh.card.get_by_role("button", name="Cancel").dispatch_event("click", {"detail": 2})
        opened.value.get_by_role("button").last.click()
        expect(dsh.card).to_contain_text("SIGN_IN_DECLINED")
        opened.value.close()
        expect(dsh.card).to_contain_text("Usage limit reached")
        expect(dsh.notice).to_contain_text("Usage limit reached")
        expect(dsh.notice).not_to_contain_text("Sign-in")
        dsh.card.get_by_role("group", name="Sign-in did not finish").get_by_text("Dismiss").press("Enter")
        expect(dsh.card).to_be_focused()


def test_the_card_follows_another_tab_fits_a_phone_and_says_when_dsh_is_gone(dsh_home, home, simulator):
    first_account(home)
    with visiting(dsh_home, home, simulator) as visit:
        dsh, page = visit.dsh, visit.page
        dsh.load()
        dsh.open_settings()
        expect(dsh.card).to_contain_text("0 tokens today")
        simulator.script(Reply("Hello.", usage=Usage(1200, 34)))
        assert dsh.host.session().run("From elsewhere.").text
        expect(dsh.card).to_contain_text("1,234 tokens today")

        page.set_viewport_size({"width": 390, "height": 760})
        name = dsh.card.get_by_role("group", name="personal@example.com").locator(".siwc-title > span").first
        assert name.bounding_box()["height"] <= 3 * 22
        assert dsh.card.evaluate("card => card.scrollWidth <= card.clientWidth")

        page.set_viewport_size({"width": 1100, "height": 760})
        page.unroute_all(behavior="ignoreErrors")
        dsh.host.process.terminate()
        dsh.host.process.wait()
        press(dsh.card, "Open SIWC Desktop")
        expect(dsh.card.get_by_role("alert")).to_contain_text("DSH does not answer")
