"""Light or dark: the user's own choice, or else the system's."""

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.settings import Appearance, SettingsFile
from siwc_desktop.ui.kit import theme


def chosen_appearance(settings: SettingsFile) -> Appearance | None:
    try:
        return settings.current().appearance or None
    except SiwcError:  # The pages report the broken file.
        return None


def apply_appearance(settings: SettingsFile) -> None:
    theme.choose(chosen_appearance(settings))
