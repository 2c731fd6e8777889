"""The async entry point to DSH, for the window, the commands and the doctor.

`run` takes any blocking function. An operation has a method here only if its module is slow to import, and
the window or a short command must not wait for that. The method imports it on a worker thread.
"""

from __future__ import annotations

import asyncio
import os
from collections import ChainMap
from collections.abc import Callable, Coroutine, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar, cast

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.waiting import until_done
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.host.workers import Workers

if TYPE_CHECKING:
    from siwc_desktop.core.catalog.models import Catalog
    from siwc_desktop.dsh.compaction.bundle import Bundle
    from siwc_desktop.dsh.compaction.coverage import Coverage
    from siwc_desktop.dsh.compaction.deploy import Review
    from siwc_desktop.dsh.compaction.prepare import Prepared
    from siwc_desktop.dsh.compaction.verdict import BundleVerdict
    from siwc_desktop.dsh.host.profile_files import ProfileFiles
    from siwc_desktop.dsh.host.profiles import Cli, Dsh, Profile
    from siwc_desktop.dsh.plugin.connect import Choices, Suggestion
    from siwc_desktop.dsh.plugin.plans import Changes, Plan
    from siwc_desktop.dsh.status import DshStatus, ProfileStatus

P = ParamSpec("P")
T = TypeVar("T")


class ProfileChoice(NamedTuple):
    profile: Profile
    names: list[str]


@dataclass
class _SharedRead:
    task: asyncio.Task[DshStatus]
    waiters: int = 0


def _on_worker(
    work: Callable[Concatenate[Harness, P], T],
) -> Callable[Concatenate[Harness, P], Coroutine[Any, Any, T]]:
    """Turn a blocking method into a coroutine that runs it on a worker thread."""

    async def run(harness: Harness, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await harness.run(work, harness, *args, **kwargs)

    return run


class Harness:
    def __init__(
        self,
        home: Home,
        environ: Mapping[str, str] = os.environ,
        *,
        tell: Callable[[str], object] = lambda text: None,
    ) -> None:
        """`tell` is given the reason, on any thread, when an operation has to wait."""
        self._home = home
        # The data folder holds DSH's saved location, and the search for DSH is given only variables.
        self.environ = ChainMap({"SIWC_HOME": str(home.root)}, cast("dict[str, str]", environ))
        self._workers = Workers(tell, self._forget_status)
        #: The status reads that are running, by `only_with_plugin`.
        self._reads: dict[bool, _SharedRead] = {}
        #: What the latest status read gave. None before the first, and after a change to DSH.
        self.last_status: DshStatus | SiwcError | None = None

    @property
    def idle(self) -> bool:
        return self._workers.idle

    async def aclose(self) -> None:
        await self._workers.aclose()

    async def run(self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Call `work` on a worker thread. It can be cancelled until it begins to write."""
        return await self._workers.run(lambda: work(*args, **kwargs))

    def _forget_status(self) -> None:
        self._reads.clear()  # What they have read may be out of date, so nobody else may join them.
        self.last_status = None

    # Finding DSH, and its status

    @_on_worker
    def find(self) -> Dsh:
        return self._find()

    def _find(self) -> Dsh:
        from siwc_desktop.dsh.host.profiles import find_dsh

        return find_dsh(self.environ)

    @_on_worker
    def locate(self, command: str | None = None, home: Path | None = None) -> None:
        from siwc_desktop.dsh.host.profiles import save_location

        save_location(self.environ, command, home)

    @_on_worker
    def profile(self, name: str) -> Profile:
        return self._find().profile(name)

    @_on_worker
    def choose_profile(self, name: str | None = None) -> ProfileChoice:
        """The profile called `name`, or else the first with the plugin, where compaction matters."""
        profiles = {profile.name: profile for profile in self._find().profiles()}
        with_plugin = (profile for profile in profiles.values() if _read(profile).has_plugin)
        chosen = profiles.get(name or "") or next(chain(with_plugin, profiles.values()))
        return ProfileChoice(chosen, list(profiles))

    @_on_worker
    def version(self, cli: Cli) -> str:
        return cli.version

    async def status(self, *, only_with_plugin: bool = False) -> DshStatus:
        """Joins a read that is already running, so that a DSH that hangs holds one worker and not all.

        The last caller to be cancelled cancels the read.
        """
        read = self._reads.get(only_with_plugin)
        if read is None or read.task.done() or not read.waiters:
            task = asyncio.create_task(self._read_status(only_with_plugin))
            read = self._reads[only_with_plugin] = _SharedRead(task)
        read.waiters += 1
        try:
            await asyncio.wait([read.task])
            if self._reads.get(only_with_plugin) is read:
                error = read.task.exception()
                self.last_status = error if isinstance(error, SiwcError) else read.task.result()
            return read.task.result()
        finally:
            read.waiters -= 1
            if not read.waiters:
                read.task.cancel()
                await until_done(read.task)

    @_on_worker
    def _read_status(self, only_with_plugin: bool) -> DshStatus:
        from siwc_desktop.dsh.status import dsh_status

        return dsh_status(self._home, self._find(), only_with_plugin=only_with_plugin)

    @_on_worker
    def profile_status(self, profile: Profile) -> ProfileStatus:
        from siwc_desktop.dsh.status import profile_status

        return profile_status(self._home, _read(profile))

    # The plugin: first a plan to show, then exactly that plan

    @_on_worker
    def plan_install(self, profile: Profile, *, replace: bool = False) -> Plan:
        from siwc_desktop.dsh.plugin.changes import plan_install

        return plan_install(self._home, _read(profile), replace=replace)

    @_on_worker
    def plan_uninstall(self, profile: Profile) -> Plan:
        from siwc_desktop.dsh.plugin.changes import plan_uninstall

        return plan_uninstall(self._home, _read(profile))

    @_on_worker
    def plan_default(self, profile: Profile, model: str | None) -> Plan:
        from siwc_desktop.dsh.plugin.changes import plan_default

        return plan_default(self._home, _read(profile), model)

    @_on_worker
    def require_changeable_default(self, profile: Profile) -> None:
        from siwc_desktop.dsh.plugin.default_model import read_default_model
        from siwc_desktop.dsh.plugin.saved_default import obstacle

        default = read_default_model(_read(profile))
        if default and default.in_patch_file and (error := obstacle(self._home, profile, default)):
            raise error

    @_on_worker
    def plan_search(self, profile: Profile, on: bool) -> Plan:
        from siwc_desktop.dsh.plugin.changes import plan_search

        return plan_search(self._home, _read(profile), on)

    @_on_worker
    def apply(self, plan: Plan) -> None:
        from siwc_desktop.dsh.plugin.changes import carry_out

        carry_out(self._home, plan)

    # The same for several profiles at once

    @_on_worker
    def suggest(self, catalog: Catalog | None, only: Sequence[Profile] | None = None) -> Suggestion:
        from siwc_desktop.dsh.plugin.connect import suggest

        return suggest(self._find(), catalog, only)

    @_on_worker
    def plan_connection(self, choices: Choices) -> Changes:
        from siwc_desktop.dsh.plugin.connect import plan_connection

        return plan_connection(self._home, choices)

    @_on_worker
    def plan_default_everywhere(self, model: str) -> Changes:
        from siwc_desktop.dsh.plugin.connect import plan_default_everywhere

        return plan_default_everywhere(self._home, self._find(), model)

    @_on_worker
    def plan_uninstall_everywhere(self) -> Changes:
        from siwc_desktop.dsh.plugin.changes import plan_uninstall_everywhere

        return plan_uninstall_everywhere(self._home, self.environ)

    @_on_worker
    def apply_all(self, changes: Changes) -> Changes:
        from siwc_desktop.dsh.plugin.changes import carry_out_all

        return carry_out_all(self._home, changes)

    # Compaction, then the optional bundle in the order of its steps

    @_on_worker
    def coverage(self, profile: Profile) -> Coverage:
        from siwc_desktop.dsh.status import profile_coverage

        return profile_coverage(self._home, profile)

    @_on_worker
    def sample_bundle(self) -> Bundle:
        from siwc_desktop.dsh.compaction.prepare import prepare
        from siwc_desktop.dsh.compaction.survey import sample_survey

        return prepare(sample_survey()).bundle

    @_on_worker
    def prepare_bundle(
        self, coverage: Coverage, presets: Sequence[str], limits: Mapping[str, int]
    ) -> Prepared:
        from siwc_desktop.dsh.compaction.prepare import prepare

        return prepare(coverage.survey, presets, limits)

    @_on_worker
    def judge_bundle(self, bundle: Bundle) -> BundleVerdict:
        from siwc_desktop.dsh.compaction.verdict import judge

        return judge(bundle)

    @_on_worker
    def review_bundle(self, verdict: BundleVerdict) -> Review:
        """Compare the bundle with the profile that it was made for."""
        from siwc_desktop.dsh.compaction.deploy import review

        return review(verdict, self.environ)

    @_on_worker
    def install_bundle(self, profile: Profile, bundle: Bundle) -> Coverage:
        from siwc_desktop.dsh.compaction.deploy import install

        return install(self._home.root, profile, bundle)

    @_on_worker
    def roll_back(self, profile: Profile) -> bool:
        """False if the profile had no bundle."""
        from siwc_desktop.dsh.compaction.deploy import rollback

        return rollback(self._home.root, profile)


def _read(profile: Profile) -> ProfileFiles:
    from siwc_desktop.dsh.host.profile_files import read_profile

    return read_profile(profile)
