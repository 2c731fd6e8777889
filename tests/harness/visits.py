"""A user's visit to DSH's pages, after which no secret may be in an answer or a log."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing, contextmanager
from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from siwc_desktop.core.provider import Provider
from tests.support.accounts import sign_in_blocking
from tests.support.dsh_page import open_dsh
from tests.support.hosts import other_provider_rows

CARD = "**/api/siwc/card"


class Visit:
    def __init__(self, dsh, simulator, home):
        self.dsh, self.page, self.simulator, self.home = dsh, dsh.page, simulator, home
        self.provider = Provider(home)
        self.links, self.answers, self.errors = [], [], []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.route(CARD, self._record)

    def _record(self, route):
        response = route.fetch(timeout=0)
        self.answers.append(response.text())
        route.fulfill(response=response)

    def start_sign_in(self, place, *button):
        tab = self.dsh.start_sign_in(place, *button)
        self.links.append(place.get_by_role("link", name="Open the page").get_attribute("href"))
        return tab

    def elsewhere(self, act):
        """Does what another front end would: `act` is given a provider of its own."""

        async def run():
            async with aclosing(Provider(self.home)) as provider:
                await act(provider)

        off_thread(asyncio.run, run())

    def logs(self):
        host = self.dsh.host
        return "".join(path.read_text("utf-8") for path in host.dsh_home.path.rglob("*.jsonl")) + host.stderr

    def chat(self, answer):
        self.simulator.script(answer)
        self.dsh.send("Go on.")
        expect(self.page.get_by_text(answer)).to_be_visible()


@contextmanager
def visiting(dsh_home, home, simulator, rows=(), **options):
    """A DSH of its own, on the recorded bridge command. No page is open yet."""
    dsh_home.install(home, "web")
    rows, env = [*other_provider_rows(dsh_home), *rows], {"SIWC_SECRET_STORE": home.secret_store}
    with open_dsh(dsh_home, rows, env=env, **options) as dsh:
        visit = Visit(dsh, simulator, home)
        yield visit
        assert not visit.errors
        # Otherwise a request that is still on its way would fail as the browser closes.
        visit.page.unroute_all(behavior="ignoreErrors")

    assert not [token for token in simulator.issued_tokens if token in "".join(visit.answers)]
    states = [parse_qs(urlsplit(link).query)["state"][0] for link in visit.links]
    secrets = "@example.com", "Mine", "code_challenge", *states
    assert not [secret for secret in secrets if secret in visit.logs()]
    assert not (home.root / "bridge.log").exists()


def off_thread(function, *arguments):
    """For whatever runs an event loop, as Playwright has taken this thread's."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


def first_account(home):
    """Signed in, and past the dialog that is shown once."""
    account = sign_in_blocking(home)
    asyncio.run(Provider(home).acknowledge_plan_notice())
    return account
