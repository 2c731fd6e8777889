"""Connecting DSH in one pass: the plugin, the default model and web search, in several profiles at once."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import listed, sentences, tr
from siwc_desktop.core.catalog.models import Catalog
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.contract import PLUGIN_PACKAGE
from siwc_desktop.dsh.host.packages import exclusively, installed
from siwc_desktop.dsh.host.profiles import DESKTOP_PROFILE, Cli, Dsh, Profile
from siwc_desktop.dsh.plugin.changes import Plan, perform, plan_default, plan_install, still_to_do
from siwc_desktop.dsh.plugin.default_model import read_default_model
from siwc_desktop.dsh.plugin.plan_steps import Step
from siwc_desktop.dsh.plugin.web_search import read_web_search

#: Those in which a person starts sessions. In the others, a program names its own provider.
_USUAL_PROFILES = (DESKTOP_PROFILE, "web", "headless", "acp")


class Suggestion(NamedTuple):
    """What to connect, unless the user chooses otherwise."""

    offered: list[Profile]
    chosen: list[Profile]
    model: str | None
    #: Only where the user has already chosen it for every connected profile.
    search: bool = False


class Changes(NamedTuple):
    """A plan for each of several profiles."""

    plans: list[Plan]
    #: For each profile that is left out, why.
    failures: list[SiwcError]

    @property
    def steps(self) -> list[Step]:
        """Each step once, with all that it concerns."""
        details: dict[str, dict[str, None]] = {}
        for plan in self.plans:
            # Each profile words this step differently, but the one copy is written once.
            shared = str(plan.profile.shared_modules / PLUGIN_PACKAGE)
            for step in plan.steps:
                if step.detail != shared or not any(shared in lines for lines in details.values()):
                    details.setdefault(step.text, {})[step.detail] = None
        return [Step(text, "\n".join(filter(None, lines))) for text, lines in details.items()]

    @property
    def warnings(self) -> list[str]:
        return list(dict.fromkeys(warning for plan in self.plans for warning in plan.warnings))

    @property
    def names(self) -> str:
        return listed(plan.profile.name for plan in self.plans)

    @property
    def commands(self) -> list[Cli]:
        return list(dict.fromkeys(plan.profile.cli for plan in self.plans))

    @property
    def afterwards(self) -> str:
        """Said once for DSH Desktop, and once for all other profiles."""
        by_need = sorted((plan for plan in self.plans if plan.steps), key=lambda plan: plan.needs_restart)
        return sentences(*{plan.profile.is_desktop: plan.afterwards for plan in by_need}.values())


def suggest(dsh: Dsh, catalog: Catalog | None) -> Suggestion:
    """The usual profiles and any that have the plugin; the plan's model in use, or else its first."""
    offered = dsh.offered_profiles()
    connected = list(filter(_has_plugin, offered))
    chosen = [each for each in offered if each.name in _USUAL_PROFILES or each in connected]
    slugs = [model.slug for model in catalog.models] if catalog else []
    defaults = filter(None, map(read_default_model, connected))
    in_use = [default.model for default in defaults if default.on_plan and default.model in slugs]
    searches = [search.on_plan for search in filter(None, map(read_web_search, connected))]
    return Suggestion(offered, chosen, next(iter([*in_use, *slugs]), None), bool(searches) and all(searches))


def plan_connection(
    home: Home, profiles: Sequence[Profile], model: str | None, *, replace: bool, search: bool = False
) -> Changes:
    """With no `model`, each profile's default stays as it is, and so does its web search without `search`.

    A profile in which the plugin would not work is left out, as our default model would break its sessions.
    """
    changes = Changes([], [])
    for profile in profiles:
        try:
            plan = plan_install(home, profile, replace=replace, model=model, search=search)
            if plan.blocker:
                raise plan.blocker
            changes.plans.append(plan)
        except SiwcError as error:
            changes.failures.append(about(profile, error))
    return changes


def plan_default_everywhere(dsh: Dsh, model: str) -> Changes:
    """For each profile that has the plugin and a default model."""
    changes = Changes([], [])
    for profile in filter(_has_plugin, dsh.profiles()):
        try:
            if read_default_model(profile):
                changes.plans.append(plan_default(profile, model))
        except SiwcError as error:
            changes.failures.append(about(profile, error))
    return changes


def carry_out_all(home: Home, plans: Sequence[Plan]) -> Changes:
    """What was done, and what failed. One profile's failure does not stop the others."""
    done, checked = Changes([], []), []
    with exclusively(home.root):
        # All are checked first, as a change to the shared folder alters what the later ones would say.
        for plan in plans:
            try:
                checked.append((plan, still_to_do(home, plan)))
            except SiwcError as error:
                done.failures.append(about(plan.profile, error))
        for plan, needed in checked:
            try:
                if needed:
                    perform(home, plan)
                done.plans.append(plan)
            except SiwcError as error:
                done.failures.append(about(plan.profile, error))
    return done


def about(profile: Profile, error: SiwcError) -> SiwcError:
    message = tr("Profile {profile}: {sentence}", profile=profile.name, sentence=error.message)
    return error.replace(message=message)


def _has_plugin(profile: Profile) -> bool:
    with suppress(SiwcError):
        return installed(profile, PLUGIN_PACKAGE) is not None
    return False
