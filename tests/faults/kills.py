"""Kills a process at a random moment of an operation, then checks what it left.

Each scenario has `arrange()` and `check()`, which run here, and `act(report)`, which runs in the victim.
`check()` fails on any damage, and otherwise names the state that it found.
"""

import asyncio
import multiprocessing
import os
import random
import signal
import time
from collections import Counter
from contextlib import aclosing, suppress

import psutil

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.accounts.grant import Tokens
from siwc_desktop.core.provider import Provider
from siwc_desktop.dsh.compaction import deploy
from siwc_desktop.dsh.compaction.prepare import prepare
from siwc_desktop.dsh.compaction.survey import take_survey
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE, PROVIDER_ID
from siwc_desktop.dsh.host.packages import installed, remove_package
from siwc_desktop.dsh.host.profile_files import read_profile
from siwc_desktop.dsh.plugin.changes import carry_out, plan_default, plan_install, plan_uninstall
from tests.support.accounts import sign_in, sign_in_blocking
from tests.support.hosts import SdkHost, has_left, other_provider_rows
from tests.support.waiting import until_blocking

# So that kills land in the work, and not in its imports.
_PRELOADED = (
    "cryptography.hazmat.primitives.ciphers.aead",
    "siwc_desktop.core.accounts.refresh",
    "siwc_desktop.core.accounts.signin",
    "siwc_desktop.base.locks",
)


def with_provider(home, work):
    async def run():
        async with aclosing(Provider(home)) as provider:
            return await work(provider)

    return asyncio.run(run())


async def rotate(provider):
    return await provider._parts.sessions.access(rejected=await provider._parts.sessions.access())


class SignIn:
    def __init__(self, home):
        self.home, self.parent, self.count = home, home.root, 0

    def arrange(self):
        self.count += 1
        self.home = self.home._replace(root=self.parent / str(self.count))

    def act(self, report):
        sign_in_blocking(self.home)

    def check(self, reports, simulator):
        before = Provider(self.home).read_accounts()
        if not before.accounts:
            sign_in_blocking(self.home)
        with_provider(self.home, rotate)
        after = Provider(self.home).read_accounts()
        assert before.host_id in (None, after.host_id)
        assert before.key in (None, after.key)
        assert before.pending_client_id in (None, after.active.client_id)
        steps = {"identity": before.accounts, "client ID": before.pending_client_id, "key": before.key}
        return next((f"{name} saved" for name, saved in steps.items() if saved), "nothing saved")


class Refresh:
    def __init__(self, home):
        self.home = home

    def arrange(self):
        if not Provider(self.home).read_accounts().accounts:
            sign_in_blocking(self.home)

    def act(self, report):
        report(with_provider(self.home, rotate).token)

    def check(self, reports, simulator):
        async def inspect(provider):
            stored, key = await provider._parts.vault.open()
            saved = Tokens.of(stored.active, key)
            assert reports in ([], [saved.access_token]), "a saved rotation was lost"
            try:
                await rotate(provider)
                return "still signed in"
            except SiwcError as error:
                code = error.code
            # Only one thing excuses this: the server got the saved token from the victim as well as from us.
            sent = [record.body["refresh_token"] for record in simulator.requests("refresh")]
            assert (code, sent.count(saved.refresh_token), reports) == ("SIGN_IN_REQUIRED", 2, [])
            assert (await sign_in(provider)).client_id == stored.active.client_id
            return "asked to sign in again"

        return with_provider(self.home, inspect)


class SettingsSave:
    def __init__(self, home):
        self.home = home

    def save(self, retries):
        values = {"maxRetries": retries, "catalogTimeoutMs": 1000 + retries}
        Provider(self.home)._parts.settings.update_blocking(lambda settings: settings.with_policy(values))

    def arrange(self):
        self.save(0)

    def act(self, report):
        for retries in (1, 2, 3, 4, 5):
            self.save(retries)
            report(retries)

    def check(self, reports, simulator):
        policy = Provider(self.home).read_settings().policy
        assert policy.max_retries - len(reports) in (0, 1)
        assert policy.catalog_timeout_ms == 1000 + policy.max_retries
        self.save((policy.max_retries + 1) % 6)
        assert not list(self.home.root.glob("*.tmp"))
        return "whole"


class _OnDsh:
    def __init__(self, home, dsh_home):
        self.home, self.dsh_home = home, dsh_home

    @property
    def profile(self):
        return self.dsh_home.profile("sdk")

    def install_plugin(self):
        carry_out(self.home, plan_install(self.home, read_profile(self.profile)))

    def install_bundle(self):
        deploy.install(self.home.root, self.profile, prepare(take_survey(self.profile), (), {}).bundle)

    def boots(self):
        with SdkHost(self.dsh_home, other_provider_rows(self.dsh_home), provider="other") as host:
            assert host.session().run("Hello").outcome == "completed"


class Install(_OnDsh):
    """The plugin, then the compaction bundle."""

    def arrange(self):
        deploy.rollback(self.home.root, self.profile)
        remove_package(self.home.root, self.profile, PLUGIN_PACKAGE)

    def act(self, report):
        self.install_plugin()
        self.install_bundle()

    def check(self, reports, simulator):
        self.boots()
        found = installed(self.profile, PLUGIN_PACKAGE)
        self.act(None)
        assert take_survey(self.profile).has_bundle
        return "DSH boots, with the plugin" if found else "DSH boots, without the plugin"


class Rollback(_OnDsh):
    def arrange(self):
        self.install_plugin()
        self.composed = self.dsh_home.dump("sdk").stdout
        self.install_bundle()

    def act(self, report):
        deploy.rollback(self.home.root, self.profile)

    def check(self, reports, simulator):
        self.boots()
        self.act(None)
        assert self.dsh_home.dump("sdk").stdout == self.composed
        return "DSH boots"


class DefaultModel(_OnDsh):
    """Changing the default, then uninstalling: DSH's default is never a model that it cannot serve."""

    @property
    def profile(self):
        return self.dsh_home.profile("headless")

    def arrange(self):
        carry_out(self.home, plan_install(self.home, read_profile(self.profile), model="first"))

    def act(self, report):
        carry_out(self.home, plan_default(self.home, read_profile(self.profile), "second"))
        carry_out(self.home, plan_uninstall(self.home, read_profile(self.profile)))

    def check(self, reports, simulator):
        dump = self.dsh_home.dump("headless").stdout
        ours = f"provider: {PROVIDER_ID}" in dump
        assert not ours or f"name: {PLUGIN_PACKAGE}" in dump
        carry_out(self.home, plan_uninstall(self.home, read_profile(self.profile)))
        assert "siwc" not in self.profile.manifest_path.read_text("utf-8")
        return "DSH starts on the plan" if ours else "DSH starts on its own model"


def _victim(scenario, environment, pipe):
    os.environ.update(environment)
    pipe.send("started")
    scenario.act(pipe.send)


def _run(scenario, kill_after=None, children_too=False):
    """Whether the kill landed, how long the victim lived, and what it reported."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__, *_PRELOADED])
    ours, theirs = context.Pipe(duplex=False)
    victim = context.Process(target=_victim, args=(scenario, dict(os.environ), theirs))
    victim.start()
    theirs.close()
    with ours:
        ours.recv()
        started = time.monotonic()
        victim.join(kill_after)
        lived, children = time.monotonic() - started, []
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            if victim.exitcode is None:
                os.kill(victim.pid, signal.SIGSTOP)
                children = psutil.Process(victim.pid).children(recursive=True)
        victim.kill()
        for child in children if children_too else ():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        victim.join()
        until_blocking(lambda: all(map(has_left, children)), timeout=60)
        reports = []
        with suppress(EOFError):
            while True:
                reports.append(ours.recv())
    assert victim.exitcode in (0, -signal.SIGKILL)
    return victim.exitcode != 0, lived, reports


def kill_repeatedly(scenario, simulator, kills, seed=1):
    """Count the states left by `kills` kills. Every other one takes DSH and pnpm down too."""
    chance, states = random.Random(seed), Counter()
    scenario.arrange()
    _, duration, _ = _run(scenario)
    while states.total() < kills:
        scenario.arrange()
        landed, lived, reports = _run(scenario, chance.uniform(0, duration), states.total() % 2 == 0)
        if landed:
            states[scenario.check(reports, simulator)] += 1
        else:
            duration = lived
    return states
