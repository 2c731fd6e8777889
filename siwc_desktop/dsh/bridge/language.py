"""Words the errors that DSH shows: in its page's language, or else in the app's, and for its controls."""

import ctypes
import locale
import os
import plistlib
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited, write_atomically
from siwc_desktop.base.i18n import best_language, tr, use_language
from siwc_desktop.base.log import logged
from siwc_desktop.base.places import Reader, use_reader
from siwc_desktop.dsh.bridge.protocol import Page
from siwc_desktop.dsh.contract import CONTRACT

#: For each of these, our notice above the message box has the next step and its button.
_IN_NOTICE = (
    Code.KEY_LOST,
    Code.PLAN_PERMISSION_MISSING,
    Code.SESSION_ACCOUNT_REMOVED,
    Code.SIGN_IN_REQUIRED,
    Code.SIGNED_OUT,
    Code.USAGE_LIMIT_REACHED,
)


class Wording:
    def __init__(self, saved_language: Callable[[], str], data_folder: Path) -> None:
        self._saved_language = saved_language
        self._path = data_folder / CONTRACT.language_file
        self._choice: str | None = None
        self._app_language = "en"
        self._page: Page | None = None
        use_reader(Reader.OTHER)

    def follow_app(self) -> None:
        """Take up the saved choice, if it has changed."""
        choice = self._choice or "system"
        with suppress(SiwcError):  # A request reports the broken file.
            choice = self._saved_language()
        if choice != self._choice:
            self._choice = choice
            self._app_language = best_language(system_languages()) if choice == "system" else choice
            self.follow_page(self._page)
            with logged(SiwcError):  # A full disk must not end chat.
                self._share()

    def follow_page(self, page: Page | None) -> None:
        self._page = page
        use_reader(Reader.DSH_PAGE if page else Reader.OTHER)
        use_language(best_language([page.language]) if page and page.language else self._app_language)

    def for_chat(self, error: SiwcError) -> SiwcError:
        """The error of a model call. It does not send the user away from a button that solves it."""
        if self._page and self._page.language and error.code in _IN_NOTICE:
            return error.replace(next_step=tr("See the notice above the message box."))
        return error

    def _share(self) -> None:
        """The plugin gets a file, because it must also say that the bridge cannot start."""
        data = msgspec.json.encode({"version": 1, "language": self._app_language})
        if data != read_limited(self._path, 1024):
            write_atomically(self._path, data)


def system_languages() -> list[str]:
    """The bridge has no Qt to ask."""
    if sys.platform == "win32":
        return [locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")]
    if sys.platform == "darwin":
        with suppress(OSError, ValueError, KeyError):  # The variables below decide then.
            preferences = Path.home() / "Library" / "Preferences" / ".GlobalPreferences.plist"
            return list(plistlib.loads(preferences.read_bytes())["AppleLanguages"])
    values = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return next(filter(None, values), "").split(":")
