"""Chooses the language: the user's own choice, or else the system's."""

from PySide6.QtCore import QCoreApplication, QLibraryInfo, QLocale, QTranslator

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import best_language, use_language
from siwc_desktop.core.provider import Provider

_qt_translators: list[QTranslator] = []


def chosen_language(provider: Provider) -> str:
    try:
        return provider.current_settings().language
    except SiwcError:  # The pages report the broken file, in the system's language.
        return "system"


def language_in_use(provider: Provider) -> str:
    language = chosen_language(provider)
    return best_language(QLocale.system().uiLanguages()) if language == "system" else language


def apply_language(provider: Provider) -> None:
    """Applies to text made from now on, including Qt's own dialogs and menus."""
    language = language_in_use(provider)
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
