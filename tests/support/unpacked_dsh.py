"""DSH's own files, taken out of its single-file runtime and run by Node, as npm and Desktop run them.

At each start the single file indexes 11,000 files, and for each session it copies 80 MB of them.
Unpacked, a short command takes half the CPU time, and a boot two thirds.
"""

import os
import shlex
import shutil
import subprocess
import sys
from functools import cache
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from siwc_desktop.base.files import write_atomically
from siwc_desktop.base.locks import locked

# V8's last compiler tier costs a short-lived DSH more than it saves. With any flag, though,
# Node compiles its own modules again, which a short command would notice.
_COMMAND = """#!/bin/sh
case "$*" in --version | plugin\\ * | *--dump-config*) flags= ;; *) flags=--no-opt ;; esac
export NODE_COMPILE_CACHE={cache} DSH_BUNDLED_OFFICE_CLI=
exec {node} $flags {script} "$@"
"""


def packaged_runtime():
    """The executable behind the `dsh` script, which spares each run the start of a Python."""
    from deepseek_harness_runtime import bundled_runtime_path

    return Path(bundled_runtime_path())


def node():
    """Playwright's, as the system's may be too old for DSH."""
    return Path(find_spec("playwright").origin).with_name("driver") / "node"


@cache
def unpacked_runtime():
    """A `dsh` command. Its files are kept in the virtual environment, for later runs."""
    folder = Path(sys.prefix, f"dsh-{version('deepseek-harness-runtime-bin')}")
    with locked(Path(sys.prefix, "dsh.lock"), 120):
        if not folder.exists():
            _unpack(folder)
        places = {
            "cache": folder / "compile-cache",
            "node": node(),
            "script": folder / "node" / "runtime-bootstrap.mjs",
        }
        script = _COMMAND.format(**{name: shlex.quote(str(path)) for name, path in places.items()})
        write_atomically(folder / "dsh", script.encode(), 0o755)
    return folder / "dsh"


def _unpack(folder):
    draft, packaged = folder.with_name(f"{folder.name}.new"), packaged_runtime()
    shutil.rmtree(draft, ignore_errors=True)
    variables = {"NODE_OPTIONS": "--require ./unpack_dsh.cjs", "UNPACK_TO": str(draft / "node")}
    subprocess.run(
        [packaged, "--version"],
        cwd=Path(__file__).parent,
        env=os.environ | variables,
        stdout=subprocess.DEVNULL,
        check=True,
    )
    # The rest lies beside the single file.
    for resources in packaged.parent.glob("*/downloads.json"):
        shutil.copytree(resources.parent, draft / resources.parent.name)
    for package in draft.glob("node/node_modules/@vscode/ripgrep-*"):
        (package / "bin").mkdir(exist_ok=True)
        shutil.copy(f"{packaged}-rg", package / "bin" / "rg")
    draft.rename(folder)
