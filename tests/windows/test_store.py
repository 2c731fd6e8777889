"""Credential Manager, and files that another program has open."""

import asyncio
import os
import time

import pytest
from win32ctypes.pywin32 import win32cred

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.core.accounts.keyring import KEYRING_SERVICE, Keyring


async def test_keys_saved_at_the_same_moment_are_all_kept():
    keyring, keys = Keyring(), {os.urandom(16).hex(): os.urandom(32) for _ in range(32)}
    await asyncio.gather(*(keyring.save(name, key) for name, key in keys.items()))
    assert {name: await keyring.load(name) for name in keys} == keys
    await asyncio.gather(*map(keyring.delete, keys))
    assert {await keyring.load(name) for name in keys} == {None}


async def test_the_key_fits_in_a_credential_and_does_not_roam(signed_in):
    target = f"{KEYRING_SERVICE}/{signed_in.read_accounts().key.id}"
    credential = win32cred.CredRead(target, win32cred.CRED_TYPE_GENERIC)
    assert 0 < len(credential["CredentialBlob"]) <= 2560  # Windows' limit, which Wine does not enforce.
    assert credential["Persist"] == win32cred.CRED_PERSIST_LOCAL_MACHINE


def test_the_file_store_is_refused(siwc, home):
    assert "FILE_STORE_UNSAFE" in siwc("accounts", "store", "file", expect=1).stderr


def test_a_save_waits_for_a_reader_to_close_the_file(tmp_path, monkeypatch):
    (path := tmp_path / "settings.json").write_bytes(b"old")
    with path.open("rb") as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        write_atomically(path, b"new")
        assert reader.closed
    assert path.read_bytes() == b"new"


def test_a_file_that_stays_open_is_reported_and_left_whole(tmp_path):
    (path := tmp_path / "settings.json").write_bytes(b"old")
    with path.open("rb"), pytest.raises(SiwcError, match="STORE_UNWRITABLE"):
        write_atomically(path, b"new")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"settings.json": b"old"}
