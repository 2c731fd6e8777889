"""Expects a SiwcError by its code."""

import pytest

from siwc_desktop.base.errors import SiwcError


def fails(code, words=""):
    return pytest.raises(SiwcError, match=f"(?s)^{code}: .*{words}")
