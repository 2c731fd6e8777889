"""Scrolling a diff in the real window: wheel notches, pages and jumps, folded and not."""

import asyncio
import random
import tempfile
from pathlib import Path

from siwc_desktop.base.diff import Diff
from siwc_desktop.core.home import Home
from tests.benchmarks.bench_diff import write_bundle
from tests.benchmarks.stalls import Stalls, started_window
from tests.support import window as windows

FRAME_SECONDS = 0.016


def chinese_diff():
    chance = random.Random(2)
    characters = [chr(0x4E00 + 7 * n) for n in range(1500)]
    old = [f"提示{n}: {''.join(chance.choices(characters, k=chance.randrange(300)))}\n" for n in range(5000)]
    return Diff("".join(old), "".join(line.replace(characters[0], "改") for line in old))


async def move(bar, step):
    bar.setValue((bar.value() + step) % bar.maximum())
    await asyncio.sleep(FRAME_SECONDS)


async def scroll(view):
    stalls, chance, bar = Stalls(), random.Random(1), view.verticalScrollBar()
    for folded in (True, False):
        view.document.fold_unchanged(folded)
        view.refresh()
        await windows.settle()
        jumps = [chance.randrange(bar.maximum()) for _ in range(25)]
        async with stalls.watching():
            for step in [3 * bar.singleStep()] * 50 + [bar.pageStep()] * 25 + jumps:
                await move(bar, step)
    return stalls


async def scroll_until_judged(pane):
    stalls, bar = Stalls(), pane.viewer.view.verticalScrollBar()
    async with stalls.watching():
        while "Install waits" in pane.banner.text.text():
            await move(bar, 3 * bar.singleStep())
    return stalls


async def measure(home, bundle):
    async with started_window(home, "compaction", size=(1260, 880)) as window:
        window.open_bundle(bundle)
        await windows.sees(window, "Install waits")
        await windows.settle()
        pane = window.page.pane
        rows = (await scroll_until_judged(pane)).rows("Diff scrolling during a 50,000-line verdict")
        rows += (await scroll(pane.viewer.view)).rows("Diff scrolling, 50,000 lines")
        pane.viewer.set_diff(chinese_diff(), "Before", "After")
        await windows.click(window, "Side by side")
        return rows + (await scroll(pane.viewer.view)).rows("Diff scrolling, long Chinese lines")


def run():
    with tempfile.TemporaryDirectory() as folder:
        home = Home(Path(folder, "home"), "http://127.0.0.1:9")
        yield from windows.run(measure(home, write_bundle(Path(folder, "bundle"), 50_000)))
