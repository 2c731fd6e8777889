"""Errors of the bridge, and of the files that it needs."""

import json
from functools import partial
from pathlib import Path

import psutil

from siwc_desktop.dsh.contract import PLUGIN_PACKAGE
from siwc_desktop.simulator import Fault, Gate
from tests.harness.advice.accounts import in_the_middle_of_a_reply
from tests.harness.advice.user import case
from tests.support.accounts import expire_tokens_blocking
from tests.support.waiting import until_blocking

FAULTY = Path(__file__).parents[1] / "faulty_bridge.py"


def outdated_bridge(fault, user):
    user.restart_bridge(f"import runpy; runpy.run_path({str(FAULTY)!r})['misbehave']({fault!r}); exit()")
    yield
    user.restart_bridge()


case("BRIDGE_VERSION_MISMATCH", "Update the plugin")(partial(outdated_bridge, "is of another version"))
case("BRIDGE_PROTOCOL_ERROR", "Update the plugin")(partial(outdated_bridge, "greets with a banner"))


@case("BRIDGE_CRASHED", "It restarts with the next request", lasts=False)
def crash(user):
    yield lambda: in_the_middle_of_a_reply(user, user.restart_bridge)


@case("BRIDGE_UNRESPONSIVE", "security software", lasts=False)
def held_back(user):
    user.restart_bridge("import sys; sys.stdin.read(); exit()")
    yield
    user.restart_bridge()


@case("BRIDGE_INTERNAL_ERROR", "Send the request again", lasts=False)
def bug(user):
    user.restart_bridge(
        "from siwc_desktop.core.responses.request import body\n"
        "def fail_once(*_, real=body._reasoning):\n    body._reasoning = real\n    raise KeyError\n"
        "body._reasoning = fail_once"
    )
    yield


@case("BRIDGE_MISSING", "Update the plugin")
def moved_folder(user):
    moved = user.folder.rename(user.folder.with_name("moved"))
    user.restart_bridge()
    yield
    moved.rename(user.folder)


@case("PLUGIN_DISPOSED", "once it has restarted", lasts=False)
def unloaded_plugin(user):
    patch = user.world.dsh.path / "cordis.patch.yml"
    unload = partial(patch.write_text, json.dumps([{"id": PLUGIN_PACKAGE, "disabled": True}]))
    yield lambda: in_the_middle_of_a_reply(user, unload)
    patch.write_text("[]")
    until_blocking(user.host.models)


def damaged(name, user):
    (path,) = user.folder.rglob(name)
    whole = path.read_bytes()
    path.write_bytes(whole[:-9])
    user.restart_bridge()
    yield
    path.write_bytes(whole)


case("SETTINGS_INVALID", "Correct it")(partial(damaged, "settings.json"))
case("STORE_INVALID", "Correct it")(partial(damaged, "accounts.json"))


@case("FILE_TOO_LARGE", "the right file")
def huge_file(user):
    path = user.world.home.accounts_file
    whole = path.read_bytes()
    path.write_bytes(bytes(20 << 20))
    yield
    path.write_bytes(whole)


@case("FILE_UNREADABLE", "Check the file")
def folder_in_place_of_a_file(user):
    path = user.world.home.accounts_file
    moved = path.rename(path.with_name("moved"))
    path.mkdir()
    yield
    path.rmdir()
    moved.rename(path)


@case("STORE_UNWRITABLE", "Free some disk space")
def full_disk(user):
    bridge = user.host.bridge()
    limits = bridge.rlimit(psutil.RLIMIT_FSIZE)
    expire_tokens_blocking(user.world.home)
    bridge.rlimit(psutil.RLIMIT_FSIZE, (0, limits[1]))
    yield
    bridge.rlimit(psutil.RLIMIT_FSIZE, limits)


@case("REFRESH_BUSY", "resume it")
def paused_holder(user):
    user.restart_bridge(
        "from siwc_desktop.core.accounts import account_lock; account_lock.STOPPED_SECONDS = 1"
    )
    expire_tokens_blocking(user.world.home)
    user.service.fail("refresh", Fault(processed=True, hold=(gate := Gate())))
    with user.world.start("models") as command:
        gate.wait_reached()
        holder = psutil.Process(command.pid)
        holder.suspend()
        gate.release()
        try:
            yield
        finally:
            holder.resume()
        command.communicate()
