"""Chooses the language: the user's own choice, or else the system's."""

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import best_language, use_language
from siwc_desktop.core.settings import SettingsFile

_qt_translators: list[QTranslator] = []


def chosen_language(settings: SettingsFile) -> str:
    try:
        return settings.current().language
    except SiwcError:  # The pages report the broken file, in the system's language.
        return "system"


def language_in_use(settings: SettingsFile) -> str:
    language = chosen_language(settings)
    return best_language(QLocale.system().uiLanguages()) if language == "system" else language


def apply_language(settings: SettingsFile) -> None:
    """Applies to text made from now on, including Qt's own dialogs and menus."""
    language = language_in_use(settings)
    use_language(language)
    while _qt_translators:
        QCoreApplication.removeTranslator(_qt_translators.pop())
    if language != "en":
        translator = QTranslator()
        if translator.load(
            f"qtbase_{language}", QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
        ):
            QCoreApplication.installTranslator(translator)
            _qt_translators.append(translator)
