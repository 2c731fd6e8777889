"""A plan: the steps that would change a profile. The user approves it, and then exactly those steps run.

Pages use this before YAML is loaded, so it imports nothing slow.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, listed, sentences, tr
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE

if TYPE_CHECKING:
    from siwc_desktop.dsh.host.profile_files import ProfileFiles
    from siwc_desktop.dsh.host.profiles import Cli, Profile


class Operation(Enum):
    """Each value says that it is done."""

    INSTALL = N_("The plugin is installed in profile {profile}.")
    UPDATE = N_("The plugin is up to date in profile {profile}.")
    UNINSTALL = N_("The plugin is removed from profile {profile}.")
    SET_DEFAULT = N_("The default model is set in profile {profile}.")
    CLEAR_DEFAULT = N_("This app no longer sets the default model of profile {profile}.")
    SEARCH_ON = N_("Web search uses your ChatGPT plan in profile {profile}.")
    SEARCH_OFF = N_("Web search no longer uses your ChatGPT plan in profile {profile}.")


class Description(NamedTuple):
    """One thing that a step does, in the words that the user reviews."""

    text: str
    #: The path or command that it concerns.
    detail: str = ""


class Step(NamedTuple):
    descriptions: list[Description]
    #: It is given the data folder.
    run: Callable[[Path], object]
    #: The running DSH does it. So it applies at once, and is lost if that DSH stops first.
    in_dsh: bool = False


class Plan(NamedTuple):
    action: Operation
    profile: Profile
    #: In the order in which they run. Empty where there is nothing to do.
    steps: tuple[Step, ...]
    #: Makes the plan for the same request from newer files.
    again: Callable[[ProfileFiles], Plan]
    warnings: tuple[str, ...] = ()
    #: What would still keep the plugin from working afterwards. It is among the warnings too.
    blocker: SiwcError | None = None
    replaces_rival: bool = False
    #: Why the default model stays as it is, though the rest is done. It is among the warnings too.
    shortfall: SiwcError | None = None

    def falling_short(self, error: SiwcError) -> Plan:
        return self._replace(shortfall=error, warnings=(*self.warnings, error.in_full))

    def with_step(self, step: Step) -> Plan:
        return self._replace(steps=(*self.steps, step))

    @property
    def without_dsh(self) -> Plan:
        return self._replace(steps=tuple(step for step in self.steps if not step.in_dsh))

    @property
    def descriptions(self) -> list[Description]:
        return [each for step in self.steps for each in step.descriptions]

    @property
    def outcome(self) -> str:
        return tr(self.action.value, profile=self.profile.name)

    @property
    def needs_restart(self) -> bool:
        """A running DSH may pick up a new plugin by itself, but nothing else."""
        return self.action is not Operation.INSTALL or len(self.without_dsh.steps) > 1 or bool(self.shortfall)

    @property
    def afterwards(self) -> str:
        """We never stop or restart DSH, so the user has to know when to."""
        if not self.without_dsh.steps:
            return ""
        if self.profile.is_desktop:
            return (
                tr(
                    "The change applies when you next open DSH Desktop. "
                    "If it asks for a DeepSeek account, choose “Set up later”."
                )
                if self.action is Operation.INSTALL
                else tr("The change applies when you next open DSH Desktop.")
            )
        if not self.needs_restart:
            return tr("If DSH is running and does not list your ChatGPT models, restart it.")
        if self.action is Operation.INSTALL and not self.shortfall:
            return tr("Start DSH, or restart it if it is running. Then send a message.")
        return tr("If DSH is running, restart it for the change to apply.")


class Changes(NamedTuple):
    """A plan for each of several profiles. Once they are carried out, only those that succeeded."""

    plans: Sequence[Plan]
    #: For each profile that is left out or has failed, why.
    failures: Sequence[SiwcError] = ()
    #: What to say of `{profiles}` once it is done, not translated yet. By default, each plan's outcome.
    success: str = ""

    @property
    def descriptions(self) -> list[Description]:
        """Each text once, with all that it concerns."""
        details: dict[str, dict[str, None]] = {}
        for plan in self.plans:
            # Each profile words this differently, but the one copy is written once.
            shared = str(plan.profile.shared_modules / PLUGIN_PACKAGE)
            for text, detail in plan.descriptions:
                if detail != shared or not any(shared in lines for lines in details.values()):
                    details.setdefault(text, {})[detail] = None
        return [Description(text, "\n".join(filter(None, lines))) for text, lines in details.items()]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for plan in self.plans for warning in plan.warnings))

    @property
    def shortfalls(self) -> list[SiwcError]:
        return [plan.shortfall for plan in self.plans if plan.shortfall]

    @property
    def names(self) -> str:
        return listed(plan.profile.name for plan in self.plans)

    @property
    def commands(self) -> list[Cli]:
        return list(dict.fromkeys(plan.profile.cli for plan in self.plans))

    @property
    def outcome(self) -> str:
        if self.success and self.plans:
            return tr(self.success, profiles=self.names)
        return sentences(*(plan.outcome for plan in self.plans))

    @property
    def afterwards(self) -> str:
        """Said once for DSH Desktop, and once for all other profiles."""
        by_need = sorted(self.plans, key=lambda plan: (plan.needs_restart, bool(plan.shortfall)))
        return sentences(
            *{plan.profile.is_desktop: plan.afterwards for plan in by_need if plan.afterwards}.values()
        )


def about(profile: Profile, error: SiwcError) -> SiwcError:
    return error.replace(message=sentence_about(profile, error.message))


def sentence_about(profile: Profile, sentence: str) -> str:
    return tr("Profile {profile}: {sentence}", profile=profile.name, sentence=sentence)
