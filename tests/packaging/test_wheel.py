"""The project as pip installs it, away from the checkout. Borrowed dependencies keep this quick."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.packaging.journey import InstalledApp

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout.strip()


def copy_sources(folder):
    for name in ("siwc_desktop", "resources", "docs"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "README.zh-CN.md", "CHANGELOG.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)


def wheel(sources):
    """`build` makes the sdist, and the wheel from that, so this covers both."""
    run(sys.executable, "-m", "build", "--no-isolation", sources)
    return next(sources.glob("dist/*.whl"))


def git_url(sources):
    git = ["git", "-C", sources, "-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Sources"]):
        run(*git, *arguments, env={**os.environ, "GIT_CONFIG_GLOBAL": os.devnull})
    return f"git+{sources.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
@pytest.mark.skipif(sys.platform == "win32", reason="expects bin/, and closes the window with a signal")
def test_an_installed_copy_runs_the_demo_signs_in_and_serves_dsh(source, tmp_path, home, dsh_home, simulator):
    sources, prefix = tmp_path / "sources", tmp_path / "my env 环境"
    copy_sources(sources)
    venv.create(prefix, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", vars={"base": prefix}))
    # Python does not read the .pth files of a folder added this way, so the checkout stays out of reach.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed", "--no-compile"]
    run(prefix / "bin" / "python", "-I", "-m", "pip", "install", *offline, source(sources))
    shutil.rmtree(sources)
    where = "from siwc_desktop import RESOURCES; print(RESOURCES)"
    assert Path(run(prefix / "bin" / "python", "-I", "-c", where)).is_relative_to(packages)
    where = "from siwc_desktop import MANUAL; print(MANUAL)"
    manual = Path(run(prefix / "bin" / "python", "-I", "-c", where))
    assert manual.is_relative_to(packages)
    assert (manual / "docs" / "guide" / "zh-CN.md").is_file()
    assert list((manual / "docs" / "images").glob("*.png"))

    app = InstalledApp(prefix / "bin", home, dsh_home, QT_QPA_PLATFORM="offscreen")
    with app.demo("--page", "compaction"):
        app.set_up()
    command, _, _ = app.serve_a_session(simulator)
    assert Path(command[0]).parent == prefix / "bin"
