"""What each system's login entry can do."""

from pathlib import Path
from typing import Protocol

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited, writing
from siwc_desktop.base.i18n import tr

_MAX_BYTES = 1 << 20


class Entry(Protocol):
    #: For the user to find it.
    location: str

    def read(self) -> list[str]:
        """Its command. Empty if it is missing or damaged."""

    def is_enabled(self) -> bool:
        """The system's own settings can switch an entry off and keep it."""

    def write(self, command: list[str]) -> None:
        """Afterwards it is enabled."""

    def delete(self) -> None: ...


class EntryFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.location = str(path)

    def delete(self) -> None:
        with writing(self.path):
            self.path.unlink(missing_ok=True)

    def content(self) -> bytes:
        return (self.path.parent.is_dir() and read_limited(self.path, _MAX_BYTES)) or b""


def unusable() -> SiwcError:
    return SiwcError(
        Code.DATA_FOLDER_UNSUPPORTED,
        tr("The path of the app or of its data folder is too long or too unusual to be started at login."),
        tr("Move it to a folder with a short, plain name."),
    )
