"""What the window is given from outside, so that the demo and the tests can supply their own."""

import os
from collections.abc import Callable, Mapping
from typing import NamedTuple

from siwc_desktop.core.provider import Provider


def open_in_browser(url: str) -> bool:
    from PySide6.QtCore import QUrl
    from PySide6.QtGui import QDesktopServices

    return QDesktopServices.openUrl(QUrl(url))


class Context(NamedTuple):
    provider: Provider
    #: Where to look for DSH. In the demo it leads away from the user's own.
    environ: Mapping[str, str] = os.environ
    demo: bool = False
    #: Returns whether a browser could be started.
    open_url: Callable[[str], bool] = open_in_browser
