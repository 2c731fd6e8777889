import sysconfig
from contextlib import aclosing
from pathlib import Path

import pytest

from siwc_desktop.core.accounts.store import SecretStore
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.contract import bundle_package
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.packages import installed
from siwc_desktop.reset.flow import Reset
from siwc_desktop.ui.pages.self_test import SelfTestGroup
from siwc_desktop.ui.shell import demo
from tests.support.accounts import sign_in
from tests.support.waiting import until
from tests.support.window import click, dialog, go, open_window, sees, text_of, visible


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
            await sees(await go(window, "activity"), "Sample account · ")  # Beside the last limit.
            await go(window, "account")
            await click(window, "Skip the browser")
            await click(await dialog(window), "Got it")
            assert "Sample account · " in text_of(await go(window, "activity"))
            await go(window, "models")
            await sees(window, "Sample-2.1-Orion")
            assert context.provider.secret_store is store
            assert window.opened == []
            await until(lambda: any(b"SIWC_TIMING" in each.read_bytes() for each in root.glob("timing/*")))
    assert not root.parent.exists()


async def test_the_demo_does_the_main_job_on_a_dsh_home_of_its_own(monkeypatch, dsh_home, tmp_path):
    for name in ("HOME", "USERPROFILE", "DSH_HOME"):
        monkeypatch.setenv(name, dsh_home.variables[name])
    monkeypatch.setenv("SIWC_HOME", str(tmp_path / "data"))
    monkeypatch.setenv("DEEPSEEK_API_KEY", "the-secret")
    async with demo.demo_context() as context, open_window(**vars(context)) as window:
        assert "the-secret" not in context.environ.values()
        await click(window, "Skip the browser")
        await click(await dialog(window), "Got it")
        await click(window, "Connect…")
        await click(await dialog(window), "Connect")
        [test] = await until(lambda: visible(window, SelfTestGroup))
        await until(lambda: test.running, timeout=90)
        await until(lambda: not test.running, timeout=150)
        await sees(window, "passed the self-test")

        web = await window.context.harness.profile("web")
        await go(window, "compaction")
        await click(window, "Review bundle")
        await click(window, "Install…")
        await click(await dialog(window), "Install")
        await click(window, "Roll back…")
        assert installed(web, bundle_package("web"))
        await click(await dialog(window), "Roll back")
        await sees(window, "The bundle was removed.")
        assert not installed(web, bundle_package("web"))
    assert not web.home.exists()
    assert [*dsh_home.path.iterdir(), *dsh_home.user.iterdir(), *tmp_path.glob("data")] == []


async def test_without_dsh_the_demo_says_so_and_opens_the_sample_bundle(monkeypatch, tmp_path):
    monkeypatch.setattr(sysconfig, "get_path", lambda name: str(tmp_path))
    for name in ("PATH", "HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    async with demo.demo_context() as context, open_window(**vars(context), page="harness") as window:
        await sees(window, "DeepSeek Harness was not found")
        await go(window, "compaction")
        await click(window, "Open the sample bundle")
        await sees(window, "It cannot be installed.")


async def test_a_reset_of_the_demo_leaves_the_system_keyring_alone(home, without_dsh):
    keyring = demo.MemoryKeyring()
    provider = Provider(home._replace(secret_store="keyring"), keyring=keyring)
    await sign_in(provider)
    key = provider.read_accounts().key
    async with aclosing(Harness(provider.home, without_dsh)) as harness:
        reset = Reset(provider, harness)
        plan = await reset.plan()
        await reset.revoke(plan)
        assert await keyring.load(key.id)
        assert (await reset.erase(plan)).problems == []
    assert await keyring.load(key.id) is None
