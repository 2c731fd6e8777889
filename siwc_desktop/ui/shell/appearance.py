"""Light or dark: the user's own choice, or else the system's."""

from contextlib import suppress

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.provider import Provider
from siwc_desktop.ui.kit import theme


def apply_appearance(provider: Provider) -> None:
    with suppress(SiwcError):  # The pages report the broken file.
        theme.choose(provider.current_settings().appearance)
