"""Runs the plugin's unit tests under Node, against DSH's real libraries."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from siwc_desktop import RESOURCES
from tests.support.unpacked_dsh import node, unpacked_runtime

HERE = Path(__file__).parent

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="DSH is not unpacked there")


@pytest.mark.parametrize("name", sorted(path.name for path in HERE.glob("*.test.mjs")))
def test_the_plugins_rules(name, tmp_path):
    shutil.copytree(RESOURCES / "dsh-plugin", tmp_path / "plugin")
    for path in HERE.glob("*.mjs"):
        shutil.copy(path, tmp_path)
    (tmp_path / "node_modules").symlink_to(unpacked_runtime().with_name("node") / "node_modules")
    result = subprocess.run(
        [node(), "--test-reporter=tap", name], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert int(re.search(r"^# pass (\d+)", result.stdout, re.MULTILINE)[1]) > 0
