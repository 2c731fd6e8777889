"""What a release stored must open, whole, for ever. The sample folders are never edited."""

import json
from contextlib import aclosing
from pathlib import Path

import msgspec

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider

VERSION_1 = Path(__file__).with_name("version_1")


class SampleKeyring:
    async def load(self, key_id):
        return {"0f": bytes(range(32))}[key_id]


async def test_a_version_1_data_folder_opens_whole():
    async with aclosing(Provider(Home(VERSION_1), clock=lambda: 10, keyring=SampleKeyring())) as provider:
        opened = {
            "accounts.json": provider.accounts.read(),
            "settings.json": provider.settings.read(),
            "catalogs/a1.json": provider.catalogs.cached(),
        }
        for name, value in opened.items():
            assert json.loads(msgspec.json.encode(value)) == json.loads((VERSION_1 / name).read_bytes())
        assert (await provider.sessions.peek()).token == "access"
        assert await provider.vault.proxy_password("stamp") == "password"
