import os
import subprocess
import sys

import pytest

from tests.support.dsh import TOOLS

# What bash does on Tab, after the line that docs/guide/commands.md gives for ~/.bashrc.
BASH = """
eval "$(_SIWC_COMPLETE=bash_source siwc)"
for line in "$@"; do
    read -ra COMP_WORDS <<< "$line"
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMPREPLY=()
    _siwc_completion siwc
    echo "${COMPREPLY[*]}"
done
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs bash")
def test_bash_completes_commands_options_and_profiles(dsh_home):
    (dsh_home.path / "profiles" / "sdk-mine").mkdir(parents=True)
    (dsh_home.path / "profiles" / "sdk-mine" / "package.json").write_text("{}")
    expected = {
        "siwc log": "login logout",
        "siwc dsh uninstall --a": "--all",
        "siwc dsh install --profile sd": "sdk sdk-mine sdk-minimal",
    }
    env = {**dsh_home.env, "PATH": f"{TOOLS}{os.pathsep}{os.defpath}"}
    offered = subprocess.check_output(["bash", "-c", BASH, "bash", *expected], env=env, text=True)
    assert offered.splitlines() == list(expected.values())
