"""Reads the address that ends a sign-in, whether the browser brings it or the user pastes it.

That address holds the code, so no message here quotes any part of it.
"""

import hmac
import re
from typing import NamedTuple
from urllib.parse import parse_qsl

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr

PATH = "/auth/callback"
MAX_PASTED_CHARACTERS = 16 << 10

# What terminals, shells and mail add to an address. An address itself has only visible ASCII.
_ADDED = re.compile(r"\x1b\[[0-9;]*[~A-Za-z]|(?<=&)amp;|[^!-~]|[\\|]")
_START = re.compile(rf"((?:127\.0\.0\.1|localhost)(?::[0-9]{{1,5}})?){PATH}")
_QUERY = re.compile(r"""(?:\?[^"'`<>()\[\]#]*)?""")


class Redirect(NamedTuple):
    """What one attempt expects."""

    authority: str
    state: str

    @property
    def uri(self) -> str:
        return f"http://{self.authority}{PATH}"

    def fields(self, authority: str, target: str) -> dict[str, str]:
        """The query's fields, if it is unambiguous and belongs to this attempt."""
        path, _, query = target.partition("?")
        pairs = parse_qsl(query, keep_blank_values=True)
        fields = dict(pairs)
        state = fields.get("state", "")
        ours = hmac.compare_digest(state.encode(), self.state.encode())
        if len(state) < len(self.state) or len(fields) != len(pairs):
            raise incomplete()
        if not ours or (authority, path) != (self.authority, PATH):
            raise _wrong(
                tr("That address is from another sign-in."),
                tr("Open this sign-in's link, approve it, and paste the address that it ends on."),
            )
        return fields

    def pasted_fields(self, pasted: str) -> dict[str, str]:
        """The same for text that a user pasted. Of several addresses, the last one counts."""
        text = _ADDED.sub("", pasted) if len(pasted) <= MAX_PASTED_CHARACTERS else ""
        starts = list(_START.finditer(text))
        # The sign-in link names the callback too, and some browsers copy it decoded.
        if "code_challenge=" in text[starts[-1].end() if starts else 0 :] or (
            starts and "redirect_uri=" in text[: starts[-1].start()][-len("redirect_uri=http://") :]
        ):
            raise _wrong(
                tr("That is the sign-in link itself."),
                tr("Open it in a browser, approve it, and paste the address that it ends on."),
            )
        if not starts:
            raise _wrong(
                tr("That is not the address that the sign-in ends on."),
                tr("Copy it from the browser's address bar. It starts with {address}.", address=self.uri),
            )
        query = _QUERY.match(text, starts[-1].end())
        return self.fields(starts[-1][1], PATH + (query[0].rstrip(".,;") if query else ""))


def incomplete() -> SiwcError:
    return _wrong(tr("That address is cut short or damaged."))


def not_waiting() -> SiwcError:
    return _wrong(tr("No sign-in is waiting for an address."), tr("Start a sign-in, and use its new link."))


def _wrong(cause: str, next_step: str | None = None) -> SiwcError:
    return SiwcError(Code.CALLBACK_ADDRESS_WRONG, cause, next_step)
