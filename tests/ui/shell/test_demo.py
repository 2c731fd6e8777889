from pathlib import Path

import pytest

from siwc_desktop.core.accounts.store import SecretStore
from siwc_desktop.ui.shell import demo
from tests.support.waiting import until
from tests.support.window import click, dialog, go, open_window, sees


@pytest.mark.parametrize("store", SecretStore)
async def test_the_demo_needs_no_browser_or_keyring_and_leaves_nothing(monkeypatch, store):
    if store is SecretStore.FILE and not demo.FILE_STORE_OFFERED:
        pytest.skip("Windows has no file store")
    monkeypatch.setattr(demo, "FILE_STORE_OFFERED", store is SecretStore.FILE)
    async with demo.demo_context() as context:
        root = context.provider.home.root
        assert Path(context.environ["DSH_HOME"]).parent == root.parent
        async with open_window(**vars(context)) as window:
            await sees(window, "Demo: ChatGPT is simulated")
            await click(window, "Skip the browser")
            await click(await dialog(window), "Got it")
            await go(window, "models")
            await sees(window, "Sample-2.1-Orion")
            assert context.provider.secret_store is store
            assert window.opened == []
            await until(lambda: any(b"SIWC_TIMING" in each.read_bytes() for each in root.glob("timing/*")))
    assert not root.parent.exists()
