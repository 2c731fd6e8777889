"""Plays the user's browser on the consent page, for tests and the demo.

These calls block until the app's callback has answered, so call them from another thread than
the one that runs the app's event loop.
"""

import re
import ssl
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlencode, urljoin, urlsplit

from siwc_desktop.simulator.pages import CONSENT_PATH

_TIMEOUT = 60


@dataclass(frozen=True)
class Page:
    """Where the browser ended up: the app's last page, or the simulator's error page."""

    status: int
    text: str
    url: str


def approve(url: str, account: str | None = None, *, plan: bool = True) -> Page:
    """Allows the sign-in as `account`, a key of ACCOUNTS; by default the first one offered."""
    return _open(callback_url(url, account, "allow" if plan else "identity"))


def deny(url: str) -> Page:
    return _open(callback_url(url, None, "deny"))


def callback_url(url: str, account: str | None = None, decision: str = "allow") -> str | Page:
    """Submits the form but does not follow the redirect. A Page means that it was refused."""
    page = _open(url)
    form = re.search(r'name="ticket" value="(.+?)".*?name="account" value="(.+?)"', page.text)
    if form is None:
        return page
    fields = {"ticket": form[1], "account": account or form[2], "decision": decision}
    return _request(urljoin(url, CONSENT_PATH), urlencode(fields))


def _open(target: str | Page) -> Page:
    while isinstance(target, str):
        target = _request(target)
    return target


def _request(url: str, form: str | None = None) -> str | Page:
    """Returns a redirect's target, or the page. Whatever host is named, it dials only loopback."""
    parts = urlsplit(url)
    connection = HTTPConnection("127.0.0.1", parts.port, timeout=_TIMEOUT)
    if parts.scheme == "https":
        # The peer is the simulator on this machine, with a certificate made up by a test.
        trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusting.check_hostname = False
        trusting.verify_mode = ssl.CERT_NONE
        connection = HTTPSConnection("127.0.0.1", parts.port, timeout=_TIMEOUT, context=trusting)
    headers = {"Content-Type": "application/x-www-form-urlencoded"} if form else {}
    with closing(connection):
        target = parts._replace(scheme="", netloc="").geturl()
        connection.request("POST" if form else "GET", target, form, headers)
        response = connection.getresponse()
        text = response.read().decode()
    if location := response.getheader("Location"):
        return urljoin(url, location)
    return Page(response.status, text, url)
