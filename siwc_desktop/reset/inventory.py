"""Every name that this app writes in its data folder. The folder may hold the user's own files too.

So files are deleted by name, a folder only once it is empty, and no link inside the folder is followed.
"""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited, unreadable, when_unshared, writing
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import CONTRACT

#: By pattern: None for a file, or what a folder holds.
Names = Mapping[str, "Names | None"]

_MAX_BYTES = 16 << 20
_ID = "[0-9a-f]{16}"
#: Real accounts and a sandbox's each have these.
_OF_ACCOUNTS: Names = {
    r"accounts\.(json|lock|trial)|key\.lock|window\.(pid|address)": None,
    "keys": {r"[0-9a-f]{32}\.key": None},
    "catalogs": {rf"{_ID}\.(json|lock)": None},
    "locks": {rf"{_ID}\.(lock|holder)": None},
    "running": {rf"{_ID}\.(lock|live)": None},
    r"(compaction-failure|cache-missing|task-(stopped|needs-you|finished))\.json": None,
    r"(routes|orders|cache-steps)\.(json|lock)": None,
    "sessions": {r"[0-9a-f]{32}\.json|sessions\.lock": None},
    "usage": {r"(usage|tasks)\.(sqlite|sqlite-journal|lock|cleared)": None},
}
_OF_SANDBOX: Names = {"sandbox": _OF_ACCOUNTS}
_EVERYTHING: Names = {
    **_OF_ACCOUNTS,
    **_OF_SANDBOX,
    r"(settings|window|self-test)\.(json|lock)|(bridge|window)\.log(\.1)?": None,
    re.escape(CONTRACT.language_file): None,
    r"plugin-texts\.json": None,  # Version 0.2.0 stored it.
    "timing": {r"timing-[0-9]{8}-[0-9a-f]{8}\.jsonl|timing\.lock": None},
    "plugin-reports": {rf"{_ID}\.json": None},
    "dsh": {
        r"location\.(json|lock)|packages\.lock": None,
        "archives": {_ID: {rf"siwc-.+-{_ID}\.tgz": None}},
    },
}
_DRAFT = re.compile(r"\.(.+)\.[0-9a-f]{12}\.tmp")
#: Other programs use these names too, so each has a mark that only our file holds.
_MARKS = {
    "settings.json": rb'"(requestPolicy|contextOverrides)"',
    "accounts.json": rb'"(hostId|planNoticeSeen)"',
    "orders.json": rb'"ordersForDsh"',
    "routes.json": rb'"workedRoutes"',
    "window.json": rb'"maximized": \w+,\s*"page"',
}
#: What is left of a file that was cut short or blanked.
_NO_CONTENT = re.compile(rb'\W*(version"\s*:\s*[0-9]+[\s,}]*("\w*"?[\s:]*)?)|[\s\0]*')


class Contents:
    """What the data folder holds now. `keep` are files of ours that something still needs."""

    def __init__(self, home: Home, *, sandbox_only: bool, keep: Collection[Path] = ()) -> None:
        self._root = home.root
        self.files: list[Path] = []
        #: What is not ours, or is outside the sandbox.
        self.others: list[Path] = []
        self._folders: list[Path] = []
        self._look(home.root, _OF_SANDBOX if sandbox_only else _EVERYTHING)
        kept = {path.resolve() for path in keep}
        for path in list(self.files):
            if (path.name in _MARKS and not _is_ours(path)) or (kept and path.resolve() in kept):
                self.files.remove(path)
                self.others.append(path)

    @property
    def names(self) -> list[str]:
        """What holds anything to delete, at the top of the folder."""
        paths = (path.relative_to(self._root) for path in self.files if path.suffix != ".lock")
        return sorted({path.parts[0] + "/" * (len(path.parts) > 1) for path in paths})

    def delete(self) -> Iterator[SiwcError]:
        """Gives an error for each file that stays."""
        # The accounts go last, so that a run after a kill still knows which revocations are unconfirmed.
        for path in sorted(self.files, key=lambda path: path.name == "accounts.json"):
            try:
                with writing(path), suppress(FileNotFoundError):
                    when_unshared(path.unlink)
            except SiwcError as error:
                yield error
        for folder in self._folders:
            with suppress(OSError):  # It holds something else, or is the user's link to the data folder.
                folder.rmdir()

    def _look(self, folder: Path, names: Names) -> None:
        try:
            paths = sorted(folder.iterdir())
        except FileNotFoundError:
            return
        except OSError as error:
            raise unreadable(folder, error) from None
        for path in paths:
            name = draft[1] if (draft := _DRAFT.fullmatch(path.name)) else path.name
            match [held for pattern, held in names.items() if re.fullmatch(pattern, name)]:
                case [None] if not path.is_dir():
                    self.files.append(path)
                case [held] if held and path.is_dir() and not _is_link(path):
                    self._look(path, held)
                case _:
                    self.others.append(path)
        if not _is_link(folder):
            self._folders.append(folder)


def _is_link(path: Path) -> bool:
    """A symbolic link or a Windows junction."""
    return path.resolve() != path.parent.resolve() / path.name


def _is_ours(path: Path) -> bool:
    """The text is searched and not parsed, so that a damaged file is recognised too."""
    with suppress(SiwcError):
        text = read_limited(path, _MAX_BYTES) or b""
        return bool(re.search(_MARKS[path.name], text) or _NO_CONTENT.fullmatch(text))
    return False


def is_newer(path: Path, known: int) -> bool:
    with suppress(SiwcError, ValueError, RecursionError):  # A damaged file is not a newer one.
        match json.loads(read_limited(path, _MAX_BYTES) or b""):
            case {"version": int(version)}:
                return version > known
    return False
