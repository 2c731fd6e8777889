"""Makes the errors that DSH shows follow the app's language, with no Qt to ask for the system's."""

import ctypes
import locale
import os
import plistlib
import sys
from contextlib import suppress
from pathlib import Path

import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited, write_atomically, writing
from siwc_desktop.base.i18n import best_language, catalog, use_language
from siwc_desktop.core.settings import SettingsFile
from siwc_desktop.dsh.contract import CONTRACT


class AppLanguage:
    def __init__(self, settings: SettingsFile, data_folder: Path) -> None:
        self._settings = settings
        self._path = data_folder / CONTRACT.texts_file
        self._choice: str | None = None

    def follow(self) -> None:
        """Take up the saved choice, if it has changed. A broken settings file changes nothing."""
        choice = self._choice or "system"
        with suppress(SiwcError):
            choice = self._settings.current().language
        if choice != self._choice:
            self._choice = choice
            language = best_language(system_languages()) if choice == "system" else choice
            use_language(language)
            with suppress(SiwcError):  # A full disk must not end chat.
                self._share(catalog(language))

    def _share(self, texts: dict[str, str]) -> None:
        """The plugin gets a file, because it must also say that the bridge cannot start."""
        data = msgspec.json.encode({"version": 1, "texts": texts})
        if not texts:
            with writing(self._path):
                self._path.unlink(missing_ok=True)
        elif data != read_limited(self._path, 16 << 20):
            write_atomically(self._path, data)


def system_languages() -> list[str]:
    if sys.platform == "win32":
        return [locale.windows_locale.get(ctypes.windll.kernel32.GetUserDefaultUILanguage(), "")]
    if sys.platform == "darwin":
        with suppress(OSError, ValueError, KeyError):
            preferences = Path.home() / "Library" / "Preferences" / ".GlobalPreferences.plist"
            return list(plistlib.loads(preferences.read_bytes())["AppleLanguages"])
    values = (os.environ.get(name) for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"))
    return next(filter(None, values), "").split(":")
