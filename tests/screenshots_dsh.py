"""The docs' pictures of DSH's own pages. tests/screenshots.py takes them too."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from playwright.sync_api import expect

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Simulator, approve
from tests.support.accounts import sign_in_blocking
from tests.support.dsh import DshHome
from tests.support.dsh_page import open_dsh

IMAGES = Path(__file__).parents[1] / "docs" / "images"


def save(page, name):
    path = IMAGES / f"{name}.png"
    page.mouse.move(0, 0)
    page.screenshot(path=path, animations="disabled")
    framed = ["-bordercolor", "#c9c9d1", "-border", "2"]
    subprocess.run(
        ["convert", path, *framed, "+dither", "-colors", "255", "-strip", f"PNG8:{path}"], check=True
    )
    print(path.name)


def main():
    with tempfile.TemporaryDirectory() as name, Simulator() as simulator:
        folder = Path(name).resolve()
        home, dsh_home = Home(folder / "data", simulator.url, "file"), DshHome(folder)
        sign_in_blocking(home)
        sign_in_blocking(home, partial(approve, account="pro"), new=True)
        Provider(home)._parts.accounts.update_blocking(lambda stored: replace(stored, plan_notice_seen=True))
        dsh_home.install(home, "web")
        with open_dsh(dsh_home, viewport={"width": 1280, "height": 460}, device_scale_factor=2) as dsh:
            dsh.load()
            simulator.script("It is a new, empty project. What shall we build?")
            dsh.send("What is in this folder?")
            expect(dsh.page.get_by_text("Completed in")).to_be_visible()
            expect(dsh.label).to_contain_text("Using ChatGPT plan")
            save(dsh.page, "dsh-label")
            dsh.page.set_viewport_size({"width": 1100, "height": 640})
            dsh.open_settings()
            expect(dsh.card.get_by_role("group", name="0 tokens today", exact=True)).to_be_hidden()
            save(dsh.page, "dsh-settings")


if __name__ == "__main__":
    main()
