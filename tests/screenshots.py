"""The pictures that the docs use. `scripts/screenshots` runs this."""

import os
import subprocess
import tempfile
from contextlib import aclosing
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QListView

from siwc_desktop import __version__
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.database import Attempted
from siwc_desktop.core.usage.entries import Entry, Purpose
from siwc_desktop.core.usage.live import Host, LiveFile, Process
from siwc_desktop.core.usage.writer import append
from siwc_desktop.simulator import Simulator, approve
from siwc_desktop.ui.kit.feedback import Banner
from siwc_desktop.ui.shell.demo import MemoryKeyring
from siwc_desktop.ui.shell.sample_usage import sample_usage
from tests import screenshots_dsh
from tests.support.accounts import sign_in
from tests.support.dsh import DshHome
from tests.support.tasks import store_tasks, task
from tests.support.timing import assorted, store
from tests.support.waiting import until
from tests.support.window import click, find, go, open_window, run, screenshot, sees, type_into, visible

IMAGES = Path(__file__).parents[1] / "docs" / "images"
SIZE = (1000, 720)


async def save(window, name, *, dark=False):
    for banner in visible(window, Banner):  # It names the simulator's port.
        banner.hide()
    window.setFocus()
    path = IMAGES / f"{name}.png"
    await screenshot(window, path, dark=dark)
    # The border keeps a light window apart from a white page.
    framed = ["-bordercolor", "#80808c" if dark else "#c9c9d1", "-border", "2"]
    subprocess.run(
        ["convert", path, *framed, "+dither", "-colors", "255", "-strip", f"PNG8:{path}"], check=True
    )
    print(path.name)


async def connect(window):
    harness = window.context.harness
    suggestion = await harness.suggest(await window.context.provider.catalog())
    await harness.apply_all(await harness.plan_connection(suggestion.choices))
    window.page.reload()


async def account(window, name):
    await go(window, "account")
    await sees(window, tr("Using ChatGPT plan"))
    window.resize(SIZE[0], 560)  # The page is short.
    await save(window, name)
    window.resize(*SIZE)


async def activity(window):
    provider, now = window.context.provider, window.context.provider.clock()
    accounts = [account.id for account in provider.read_accounts().accounts]
    models = [model.slug for model in (await provider.catalog()).models[:3]]
    append(provider.home.usage_file, sample_usage(now, accounts, models))
    samples = (
        ("Fix the flaky checkout test", "running", 750, "shop", None),
        ("Search the logs for timeouts", "running", 130, "shop", "Fix the flaky checkout test"),
        ("Move billing to the new API", "needs-you", 1300, "billing", None),
        ("Translate the manual", "done", 30_000, "docs", None),
    )
    for title, state, ago, folder, parent in samples:
        account = accounts[folder == "billing"]
        fields = {"folder": f"/work/{folder}", "account": account, "model": models[0], "owner": "web"}
        used = Entry(now - ago + 5, account, models[0], "web", Purpose.CHAT, "OK", 1, ago * 90, ago * 80, ago)
        sample = task(title, state, ago=ago, parent=parent, changed_at=now - ago * 0.9, **fields)
        store_tasks(provider.home, sample, Attempted(title, used))
    live = LiveFile(provider.home.running_folder)
    live.write(Process(1, "web", 1, now - 7500, __version__, Host("web", "0.2.1-rc.2", "/dsh", port=3080)))
    window.resize(SIZE[0], 1000)
    await sees(await go(window, "activity"), "Cache hit rate")
    await sees(window, "3 tasks are under way")
    await save(window, "activity")
    live.remove()
    window.resize(*SIZE)


async def compaction(window):
    await go(window, "compaction")
    window.resize(1400, 760)  # Wide enough for side by side.
    await click(window, "Review bundle")
    await sees(window, "Nothing is installed yet.")
    await save(window, "compaction")
    window.resize(*SIZE)


async def models(window):
    await go(window, "models")
    QTest.keyClick(await until(lambda: find(window, "Models", QListView)), Qt.Key.Key_Down)
    await click(window, "Test this model")
    await sees(window, "Answered in")
    await sees(window, "They start on another model.")
    await save(window, "models")


async def policy(window):
    await go(window, "policy")
    type_into(find(window, "Headers timeout"), "2 min")
    await save(window, "policy")
    await click(window, "Revert")


async def timing(window):
    provider = window.context.provider
    await provider._parts.settings.update(lambda settings: settings.with_policy({"timing": True}))
    store(provider._parts.timing.folder, assorted(300))
    page = await go(window, "timing")
    await until(lambda: page.summary)
    await save(window, "timing", dark=True)


async def main(folder, simulator):
    home, dsh = Home(folder / "data", simulator.url, "keyring"), DshHome(folder)
    async with aclosing(Provider(home, keyring=MemoryKeyring())) as provider:
        await sign_in(provider)
        personal = provider.read_accounts().active_id
        await sign_in(provider, partial(approve, account="pro"), new=True)
        await provider.select_account(personal)
        await provider.acknowledge_plan_notice()
        async with open_window(provider, size=SIZE, environ=dsh.env) as window:
            await connect(window)
            await window.change_language("en")
            await account(window, "account")
            for scene in (activity, compaction, models, policy, timing):
                await scene(window)
            await window.change_language("zh_CN")
            await account(window, "account-zh")


if __name__ == "__main__":
    os.environ.update(QT_QPA_PLATFORM="offscreen", QT_SCALE_FACTOR="2")
    IMAGES.mkdir(exist_ok=True)
    screenshots_dsh.main()
    with tempfile.TemporaryDirectory() as name, Simulator(pace=0.03) as running:
        run(main(Path(name).resolve(), running))
