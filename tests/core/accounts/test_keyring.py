"""keyring's own macOS backend, with only the system's library replaced."""

import ctypes
import runpy
from contextlib import aclosing
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import MagicMock, patch

import pytest
from keyring.backends import macOS

from siwc_desktop.core.accounts.keyring import Keyring
from siwc_desktop.core.provider import Provider
from tests.support.accounts import sign_in
from tests.support.failures import fails


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (-25308, "KEYRING_LOCKED"),
        (-25293, "KEYRING_LOCKED"),
        (-128, "KEYRING_LOCKED"),
        (-25294, "KEYRING_UNAVAILABLE"),
    ],
)
async def test_a_macos_keychain_that_may_not_be_used_is_locked_and_not_absent(monkeypatch, status, code):
    library = MagicMock()
    for function in (library.SecItemCopyMatching, library.SecItemAdd, library.SecItemDelete):
        function.return_value = status
    with patch.object(ctypes, "CDLL", return_value=library):
        api = runpy.run_path(str(Path(macOS.__file__).with_name("api.py")))
    api["find_generic_password"].__globals__.update(k_=str, create_query=dict)
    monkeypatch.setattr(macOS, "api", SimpleNamespace(**api), raising=False)

    ring = Keyring(macOS.Keyring)
    for action in (lambda: ring.load("ab"), lambda: ring.save("ab", b"key"), lambda: ring.delete("ab")):
        with fails(code):
            await action()
    assert library.SecItemCopyMatching.called


async def test_a_look_at_a_locked_keyring_shows_no_prompt(home, secret_service, monkeypatch):
    async with aclosing(Provider(home._replace(secret_store="keyring"))) as provider:
        await sign_in(provider)
        secret_service.lock()
        prompts = []
        monkeypatch.setattr("secretstorage.Collection.unlock", lambda *_: prompts.append("unlock"))
        await provider.probe_secret_store()
        assert (provider.plan_status().problem.code, prompts) == ("KEYRING_LOCKED", [])
        await provider.probe_secret_store(unlock=True)
        assert prompts == ["unlock"]
