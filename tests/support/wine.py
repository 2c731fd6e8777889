"""For what works on Windows but not under Wine. docs/dev/windows.md lists each."""

import ctypes
import sys

import pytest

UNDER_WINE = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")


def not_under_wine(reason):
    return pytest.mark.skipif(UNDER_WINE, reason=reason)
