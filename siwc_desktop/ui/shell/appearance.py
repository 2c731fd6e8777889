"""Light or dark: the user's own choice, or else the system's."""

from contextlib import suppress

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.settings import SettingsFile
from siwc_desktop.ui.kit import theme


def apply_appearance(settings: SettingsFile) -> None:
    with suppress(SiwcError):  # The pages report the broken file.
        theme.choose(settings.current().appearance)
