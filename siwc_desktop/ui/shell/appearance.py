"""Light or dark: the user's own choice, or else the system's."""

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.settings import Appearance, SettingsFile
from siwc_desktop.ui.kit import theme
from siwc_desktop.ui.kit.buttons import Kind
from siwc_desktop.ui.kit.dialogs import Dialog
from siwc_desktop.ui.kit.inputs import Segmented
from siwc_desktop.ui.pages.base import Shell


def chosen_appearance(settings: SettingsFile) -> Appearance | None:
    try:
        return settings.current().appearance or None
    except SiwcError:  # The pages report the broken file.
        return None


def apply_appearance(settings: SettingsFile) -> None:
    theme.choose(chosen_appearance(settings))


async def choose_appearance(shell: Shell) -> None:
    """Each choice shows at once. Apply saves it, and Cancel goes back."""
    provider = shell.context.provider
    current = chosen_appearance(provider.settings)
    dialog = Dialog(shell.stage, tr("Appearance"))
    names: dict[Appearance | None, str] = {
        None: tr("Same as the system"),
        "light": tr("Light"),
        "dark": tr("Dark"),
    }
    choice = Segmented(tr("Appearance"), names.items(), theme.choose)
    choice.set_value(current)
    dialog.body.addWidget(choice)
    dialog.add_button(tr("Cancel"), 0)
    dialog.add_button(tr("Apply"), 1, Kind.PRIMARY)
    choice.segments[current].setFocus()
    try:
        if await dialog.ask():
            await provider.set_appearance(choice.value())
    finally:
        apply_appearance(provider.settings)
