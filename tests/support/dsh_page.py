"""DSH's own pages in a real Chromium, which can reach nothing but this computer."""

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from siwc_desktop.dsh.contract import PROVIDER_ID
from tests.support.hosts import MODEL, WebHost

_FLAGS = (
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)
_WAIT_MS = 60_000


@contextmanager
def open_dsh(dsh_home, rows=(), *, env=None, on_plan=True, workspace=True, **options):
    """A `dsh web` and its page. `on_plan` makes a plan model its default. `options` are Playwright's."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program or os.name == "nt":
        pytest.skip("needs Chromium")
    default = {"id": "agent-default-model", "config": {"provider": PROVIDER_ID, "model": MODEL}}
    host = WebHost(dsh_home, [default, *rows] if on_plan else rows, env=env)
    host.patches.append(Path(__file__).with_name("dsh_page.yml"))
    expect.set_options(timeout=_WAIT_MS)
    with host, sync_playwright() as playwright:
        if workspace:
            host.call("workspace/create", request={"path": str(dsh_home.project)})
        with playwright.chromium.launch(executable_path=program, args=_FLAGS) as browser:
            size = {"width": 1100, "height": 760}
            context = browser.new_context(
                **{"viewport": size, "locale": "en-US", "reduced_motion": "reduce", **options}
            )
            context.set_default_timeout(_WAIT_MS)
            yield DshPage(host, context.new_page())


class DshPage:
    def __init__(self, host, page):
        self.host = host
        self.page = page
        self.label = page.locator(".siwc-label")
        self.notice = page.locator(".siwc-notice")
        self.card = page.locator(".siwc-card")
        self.paused = self.notice.locator("[data-row=paused]")
        self.question = page.locator(".siwc-question")
        self.composer = page.locator("[data-composer-input]")

    def load(self, session_id=None):
        self.page.goto(self.host.link)
        preview_notice = self.page.get_by_role("dialog")
        preview_notice.get_by_role("button", name=re.compile("^(Continue|继续)$")).click()
        expect(preview_notice).to_be_hidden()
        if session_id:
            self.page.goto("about:blank")
            self.page.goto(f"{self.host.origin}/#siwc-session={session_id}")

    def send(self, text):
        self.composer.fill(text)
        self.composer.press("Enter")

    def open_picker(self):
        self.page.get_by_role("button", name=re.compile("^(Select model|选择模型|请选择模型)")).click()

    def open_settings(self, name="Settings"):
        press(self.page, name)
        press(self.page.get_by_role("dialog"), "ChatGPT")
        expect(self.card).to_be_visible()

    def start_sign_in(self, place, button="Continue with ChatGPT"):
        """Gives the tab with the simulator's consent page."""
        with self.page.context.expect_page() as opened:
            press(place, button)
        expect(opened.value.get_by_text("This is a simulator")).to_be_visible()
        return opened.value


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def allow(tab, account=None):
    if account:
        tab.locator(f"[value={account}]").check()
    tab.get_by_role("button").first.click()
    expect(tab.locator("b.good")).to_be_visible()
    tab.close()
