import codecs
import json
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import write_atomically
from siwc_desktop.dsh.host.archives import Archives, Package
from siwc_desktop.dsh.host.manifest import InstallMethod
from siwc_desktop.dsh.host.manifest_edits import create_profile, run_plugin_command, set_listed
from siwc_desktop.dsh.host.packages import add_package, installed, remove_package
from tests.support.dsh import TOOLS, DesktopApp, link_folder, write_program
from tests.support.waiting import until_blocking
from tests.support.wine import not_under_wine


def sample(edition, name="sample"):
    manifest = {"name": name, "version": "1.0.0", "dsh": {"bundle": {"patch": "./p.yml"}}}
    patch = f"- insert: [{{id: {name}, name: {name}, disabled: true, config: {{edition: {edition}}}}}]\n"
    return Package(name, {"package.json": json.dumps(manifest).encode(), "p.yml": patch.encode()})


@pytest.fixture
def data(tmp_path):
    return tmp_path / "数据 & 100% (mine)"


def archives(data):
    return sorted(data.glob("dsh/archives/*/*"))


def refusal(action, *arguments):
    with pytest.raises(SiwcError) as raised:
        action(*arguments)
    return raised.value


def test_the_plugin_manager_method_keeps_an_archive_while_a_profile_names_it(dsh_home, data):
    dsh_home.use_pnpm(True)
    sdk, web = dsh_home.profile("sdk"), dsh_home.profile("web")
    assert add_package(data, sdk, sample(1)) is InstallMethod.PLUGIN_MANAGER
    add_package(data, web, sample(1))
    [first] = archives(data)
    assert dsh_home.manifest("sdk")["dependencies"] == {"sample": f"file:{first.as_posix()}"}

    add_package(data, sdk, sample(2))
    assert "edition: 2" in dsh_home.dump("sdk").stdout
    assert len(archives(data)) == 2
    remove_package(data, sdk, "sample")
    assert archives(data) == [first]
    assert installed(sdk, "sample") is None

    dsh_home.use_pnpm(False)
    assert refusal(add_package, data, dsh_home.profile("web"), sample(2)).code == "PNPM_MISSING"


def test_another_plugins_unapproved_script_neither_runs_nor_stops_a_change(dsh_home, data, tmp_path):
    dsh_home.use_pnpm(True)
    profile, mark = dsh_home.profile("sdk"), tmp_path / "ran"
    manifest = {"name": "theirs", "version": "1.0.0", "scripts": {"postinstall": f'echo > "{mark}"'}}
    theirs = Package("theirs", {"package.json": json.dumps(manifest).encode()})
    archive = Archives(tmp_path, profile.home).keep(theirs)
    added = run_plugin_command(profile, "add", str(archive), "--ignore-scripts")
    assert added.code == 0, added.stderr
    refused = run_plugin_command(profile, "install", "--force")
    assert "ERR_PNPM_IGNORED_BUILDS" in refused.stdout + refused.stderr

    add_package(data, profile, sample(1))
    assert "edition: 1" in dsh_home.dump("sdk").stdout
    remove_package(data, profile, "sample")
    assert list(dsh_home.manifest("sdk")["dependencies"]) == ["theirs"]
    assert not mark.exists()


def test_the_shared_method_changes_only_the_list_and_keeps_a_copy_while_it_is_listed(dsh_home, data):
    sdk, web = dsh_home.profile("sdk"), dsh_home.profile("web")
    create_profile(sdk)
    before = {"名": "值", **dsh_home.manifest("sdk"), "n": 1.5}
    sdk.manifest_path.write_text(json.dumps(before, indent="\t"), newline="\r\n")
    sdk.manifest_path.chmod(0o640)
    mode = sdk.manifest_path.stat().st_mode
    assert add_package(data, sdk, sample(1)) is InstallMethod.SHARED_FOLDER
    assert "edition: 1" in dsh_home.dump("sdk").stdout
    add_package(data, web, sample(1))

    dsh_home.use_pnpm(True)
    assert add_package(data, dsh_home.profile("sdk"), sample(2)) is InstallMethod.SHARED_FOLDER
    remove_package(data, sdk, "sample")
    assert list(dsh_home.manifest("sdk").items()) == list(before.items())
    assert sdk.manifest_path.stat().st_mode == mode
    assert installed(web, "sample").files == sample(2).files
    remove_package(data, web, "sample")
    assert list(sdk.shared_modules.iterdir()) == archives(data) == []


def test_desktop_is_changed_through_its_own_command_and_only_while_closed(dsh_home, data):
    app = DesktopApp(dsh_home)
    app.open_once()
    profile, before = dsh_home.profile("desktop"), dsh_home.snapshot()
    with app.running():
        assert refusal(add_package, data, profile, sample(1)).code == "DESKTOP_RUNNING"
    assert dsh_home.snapshot() == before
    assert add_package(data, profile, sample(1)) is InstallMethod.PLUGIN_MANAGER
    assert not profile.shared_modules.exists()


@pytest.mark.parametrize("form", ["link:", "file:", "shared"])
@not_under_wine("Wine has no junctions")
def test_a_linked_install_is_refused_and_its_source_kept(dsh_home, data, tmp_path, form):
    source = tmp_path / "source"
    source.mkdir()
    for name, content in sample(1).files.items():
        (source / name).write_bytes(content)
    dsh_home.use_pnpm(form != "shared")
    profile = dsh_home.profile("sdk")
    if form == "shared":
        create_profile(profile)
        profile.shared_modules.mkdir()
        link_folder(profile.shared_modules / "sample", source)
        set_listed(profile, "sample", True)
    else:
        assert profile.cli.run("plugin", "--profile", "sdk", "add", f"{form}{source}").code == 0
    before = dsh_home.snapshot()
    assert refusal(add_package, data, profile, sample(2)).code == "INSTALL_LINKED"
    assert refusal(remove_package, data, profile, "sample").code == "INSTALL_LINKED"
    assert dsh_home.snapshot() == before
    assert {path.name: path.read_bytes() for path in source.iterdir()} == sample(1).files


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (codecs.BOM_UTF8 + b"{}", "PROFILE_HAS_BOM"),
        ("{}".encode("utf-16"), "PROFILE_INVALID"),
        (b'{"dsh": {"profile": {"bundles": ["a",]}}}', "PROFILE_INVALID"),
        (b'{"dsh": {"profile": {"bundles": "a"}}}', "PROFILE_INVALID"),
        (b"", "PROFILE_INVALID"),
    ],
)
def test_a_manifest_that_dsh_cannot_read_is_named_and_left_alone(dsh_home, data, content, code):
    profile = dsh_home.profile("sdk")
    profile.folder.mkdir(parents=True)
    profile.manifest_path.write_bytes(content)
    error = refusal(add_package, data, profile, sample(1))
    assert (error.code, str(profile.manifest_path) in error.message) == (code, True)
    assert dsh_home.snapshot() == {profile.manifest_path: content}


def write_pnpm(folder, script):
    """It passes our trial, so that `script` runs only as DSH's child."""
    return write_program(folder / "bin" / "pnpm", f'[ "$1" = --version ] && exit\n{script}')


def test_a_failing_pnpm_is_reported_without_its_output(dsh_home, data, tmp_path):
    pnpm = write_pnpm(tmp_path, "echo ERR_PNPM_FETCH_401 https://me:secret@host; exit 1")
    dsh_home.variables["PATH"] = f"{pnpm.parent}{os.pathsep}{os.defpath}"
    error = refusal(add_package, data, dsh_home.profile("sdk"), sample(1))
    assert "ERR_PNPM_FETCH_401" in error.message
    assert "secret" not in str(error)
    assert archives(data) == []
    assert (
        refusal(add_package, tmp_path / "c#", dsh_home.profile("sdk"), sample(1)).code
        == "DATA_FOLDER_UNSUPPORTED"
    )


def test_adding_again_mends_what_a_killed_plugin_manager_left(dsh_home, data, tmp_path):
    pnpm = write_pnpm(tmp_path, f'"{TOOLS / "pnpm"}" "$@"; kill -KILL $PPID')
    dsh_home.variables["PATH"] = f"{pnpm.parent}{os.pathsep}{dsh_home.variables['PATH']}"
    assert refusal(add_package, data, dsh_home.profile("sdk"), sample(1)).code == "PLUGIN_MANAGER_FAILED"
    dsh_home.use_pnpm(True)
    profile = dsh_home.profile("sdk")
    left = installed(profile, "sample")
    assert (left.listed, left.archive.exists()) == (False, True)
    assert "edition" not in dsh_home.dump("sdk").stdout

    (left.folder / "p.yml").unlink()
    add_package(data, profile, sample(1))
    assert "edition: 1" in dsh_home.dump("sdk").stdout

    (profile.folder / "node_modules" / ".modules.yaml").write_bytes(b"")
    remove_package(data, profile, "sample")
    assert installed(profile, "sample") is None


KILLED_AT_STEP = """
import os, pathlib, signal, sys
from siwc_desktop.dsh.host.profiles import find_dsh
from siwc_desktop.dsh.host.packages import add_package, remove_package
from siwc_desktop.dsh.host.archives import Package

data, profile = pathlib.Path(sys.argv[1]), find_dsh().profile("sdk")
for line in sys.stdin:
    steps, package = eval(line)
    if not (child := os.fork()):
        def count(event, arguments):
            global steps
            if event in ("os.rename", "os.link", "os.remove", "os.rmdir") and (steps := steps - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(count)
        add_package(data, profile, package) if package else remove_package(data, profile, "sample")
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


@pytest.mark.parametrize(("old", "new"), [(None, sample(1)), (sample(1), sample(2)), (sample(1), None)])
@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_kill_at_any_step_of_the_shared_method_leaves_dsh_whole(dsh_home, data, tmp_path, old, new):
    profile = dsh_home.profile("sdk")
    create_profile(profile)
    if old:
        add_package(data, profile, old)
    shutil.copytree(dsh_home.path, tmp_path / "start")
    command, seen = [sys.executable, "-c", KILLED_AT_STEP, data], set()
    with subprocess.Popen(command, env=dsh_home.env, stdin=-1, stdout=-1, text=True, bufsize=1) as killer:
        for steps in count():
            shutil.rmtree(dsh_home.path)
            shutil.copytree(tmp_path / "start", dsh_home.path)
            print((steps, new), file=killer.stdin)
            if (code := int(killer.stdout.readline())) == 0:
                break
            assert code == -signal.SIGKILL
            left = installed(profile, "sample")
            assert (left.files if left else {}) in ({}, sample(1).files, sample(2).files)
            if (state := repr(left and left.files)) not in seen:
                seen.add(state)
                assert "id: llm" in dsh_home.dump("sdk").stdout
            if new:
                add_package(data, profile, new)
            else:
                remove_package(data, profile, "sample")
            assert [path.name for path in profile.shared_modules.iterdir()] == (["sample"] if new else [])
            assert ("sample" in dsh_home.manifest("sdk")["dsh"]["profile"]["bundles"]) == bool(new)
    assert steps >= 5
    assert len(seen) >= 2


def test_concurrent_runs_lose_no_entry(dsh_home, tmp_path):
    profile, names = dsh_home.profile("sdk"), [f"sample-{number}" for number in range(8)]
    create_profile(profile)
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda name: add_package(tmp_path / "data", profile, sample(1, name)), names * 2))
    assert sorted(dsh_home.manifest("sdk")["dsh"]["profile"]["bundles"][2:]) == names


def test_a_change_waits_for_dshs_own_plugin_manager(dsh_home, data, tmp_path):
    profile = dsh_home.profile("sdk")
    create_profile(profile)
    holder = subprocess.Popen([sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE)
    (profile.folder / "package.json.lock").write_bytes(b"%d\n" % holder.pid)
    with ThreadPoolExecutor() as pool, holder:
        adding = pool.submit(add_package, data, profile, sample(1))
        until_blocking((profile.shared_modules / "sample").exists)
        # As the plugin manager does, so that no reader sees half a file.
        write_atomically(profile.manifest_path, b'{"dsh": {"profile": {"bundles": ["theirs"]}}}')
    adding.result()
    assert dsh_home.manifest("sdk")["dsh"]["profile"]["bundles"] == ["theirs", "sample"]


@pytest.mark.parametrize("pnpm", [True, False])
def test_an_empty_lock_from_a_killed_dsh_is_cleared(dsh_home, data, pnpm):
    dsh_home.use_pnpm(pnpm)
    profile = dsh_home.profile("sdk")
    create_profile(profile)
    lock = profile.folder / "package.json.lock"
    lock.touch()
    os.utime(lock, (0, 0))
    add_package(data, profile, sample(1))
    assert installed(profile, "sample").listed
    assert not lock.exists()
