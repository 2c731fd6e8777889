"""What the window is given from outside, so that the demo and the tests can supply their own."""

import os
from collections.abc import Callable, Coroutine, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices

from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.harness import Harness


def open_in_browser(url: str) -> bool:
    return QDesktopServices.openUrl(QUrl(url))


@dataclass(frozen=True)
class Context:
    provider: Provider
    #: Where to look for DSH. In the demo it leads away from the user's own.
    environ: Mapping[str, str] = field(default_factory=lambda: os.environ)
    #: Returns whether a browser could be started.
    open_url: Callable[[str], bool] = open_in_browser
    #: Shown above every page. Mark it with `N_`, as it is translated when it is shown.
    banner: str = ""
    #: Approves the sign-in at this address, in place of the user and their browser.
    skip_browser: Callable[[str], Coroutine[Any, Any, object]] | None = None

    @cached_property
    def harness(self) -> Harness:
        return Harness(self.provider.home, self.environ)
