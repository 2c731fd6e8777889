"""Where the user has said that DSH is."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.document import Document
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.dsh.host.process import begin_writing


class Location(msgspec.Struct, frozen=True):
    version: int = 1
    command: str | None = None
    home: str | None = None

    @property
    def existing_command(self) -> Path | None:
        return Path(self.command) if self.command and Path(self.command).is_file() else None

    @property
    def existing_home(self) -> Path | None:
        return Path(self.home) if self.home and Path(self.home).is_dir() else None

    def overridden_by(self, environ: Mapping[str, str]) -> list[str]:
        parts = {"SIWC_DSH": self.command, "DSH_HOME": self.home}
        return [variable for variable, saved in parts.items() if saved and environ.get(variable, "").strip()]

    @property
    def problem(self) -> SiwcError | None:
        """A part that is gone is passed over, and stays saved: its disk may come back."""
        if self.command and not self.existing_command:
            message = tr("The dsh command that you chose is gone: {path}.", path=self.command)
        elif self.home and not self.existing_home:
            message = tr("The DSH home folder that you chose is gone: {path}.", path=self.home)
        else:
            return None
        return SiwcError(
            Code.DSH_NOT_FOUND,
            message,
            advice("Choose it again or forget it {at.LOCATE}."),
        )


def location_file(data_folder: Path) -> Document[Location]:
    return Document(data_folder / "dsh" / "location.json", Location())


def forget_location(data_folder: Path, *, command: bool, home: bool) -> None:
    begin_writing()
    location_file(data_folder).update_blocking(
        lambda old: Location(command=None if command else old.command, home=None if home else old.home)
    )
