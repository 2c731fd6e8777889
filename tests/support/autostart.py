"""Keeps the login entries of Linux and macOS in a folder of the test's own."""

import pytest


@pytest.fixture
def login_entries(tmp_path, monkeypatch):
    """Gives a function that lists them."""
    user = tmp_path / "user"
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(user / "config"))
    return lambda: sorted(path for path in user.rglob("*") if "siwc-desktop" in path.name)
