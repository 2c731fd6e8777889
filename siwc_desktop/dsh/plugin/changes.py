"""Changing the plugin or its small bundles in a profile: first a plan to show, then exactly that plan."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import N_, tr
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.compaction.deploy import rollback
from siwc_desktop.dsh.contract import (
    PLUGIN_PACKAGE,
    PROVIDER_ID,
    bundle_package,
    default_model_package,
    search_package,
)
from siwc_desktop.dsh.host.manifest import set_listed
from siwc_desktop.dsh.host.packages import (
    add_package,
    exclusively,
    install_method,
    installed,
    remove_package,
)
from siwc_desktop.dsh.host.process import begin_writing
from siwc_desktop.dsh.host.profiles import Cli, Profile, dsh_home, find_dsh, profile_names
from siwc_desktop.dsh.plugin.conflicts import Rival, find_conflicts, uninstall_warnings
from siwc_desktop.dsh.plugin.default_model import default_model_bundle, read_default_model
from siwc_desktop.dsh.plugin.launcher import Launcher, current_launcher, plugin_package
from siwc_desktop.dsh.plugin.plan_steps import (
    Step,
    clear_default_steps,
    install_steps,
    launcher_steps,
    removal_steps,
    search_off_steps,
    uninstall_steps,
)
from siwc_desktop.dsh.plugin.row_bundles import Origin, add_row_bundle
from siwc_desktop.dsh.plugin.state import (
    our_bundles,
    our_packages,
    plugin_status,
    require_supported,
    to_repack,
)
from siwc_desktop.dsh.plugin.web_search import no_search, read_web_search, search_bundle
from siwc_desktop.dsh.states import Operation, PluginState

_OUTCOMES = {
    Operation.INSTALL: N_("The plugin is installed in profile {profile}."),
    Operation.UPDATE: N_("The plugin is up to date in profile {profile}."),
    Operation.UNINSTALL: N_("The plugin is removed from profile {profile}."),
    Operation.SET_DEFAULT: N_("The default model is set in profile {profile}."),
    Operation.CLEAR_DEFAULT: N_("This app no longer sets the default model of profile {profile}."),
    Operation.SEARCH_ON: N_("Web search uses your ChatGPT plan in profile {profile}."),
    Operation.SEARCH_OFF: N_("Web search no longer uses your ChatGPT plan in profile {profile}."),
}


class Plan(NamedTuple):
    action: Operation
    profile: Profile
    #: Empty where there is nothing to do.
    steps: tuple[Step, ...]
    warnings: tuple[str, ...] = ()
    #: Other people's bundles to take off the profile's list.
    switch_off: tuple[str, ...] = ()
    #: The model to make the default.
    model: str | None = None
    #: What would still keep the plugin from working afterwards. It is among the warnings too.
    blocker: SiwcError | None = None
    #: Whether to put web search on the plan.
    search: bool = False

    @property
    def outcome(self) -> str:
        return tr(_OUTCOMES[self.action], profile=self.profile.name)

    @property
    def needs_restart(self) -> bool:
        """A running DSH may pick up a new plugin by itself."""
        return self.action is not Operation.INSTALL or bool(self.switch_off or self.model or self.search)

    @property
    def afterwards(self) -> str:
        """We never stop or restart DSH, so the user has to know when to."""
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
        if self.action is Operation.INSTALL:
            return tr("Start DSH, or restart it if it is running. Then send a message.")
        return tr("If DSH is running, restart it for the change to apply.")


def plan_install(
    home: Home,
    profile: Profile,
    *,
    replace: bool = False,
    trial: bool = True,
    model: str | None = None,
    search: bool = False,
) -> Plan:
    """Install or bring up to date. With `replace`, a rival bundle is switched off rather than an obstacle.

    Without `trial`, a pnpm on PATH is taken to work. `model` becomes the default, and `search` puts web
    search on the plan, if the profile has these.
    """
    method = install_method(profile, PLUGIN_PACKAGE, trial=trial)
    launcher = current_launcher(home)
    _require_permanent_path(launcher)
    require_supported(profile.cli.version)
    status, conflicts = plugin_status(home, profile), find_conflicts(profile)
    action = Operation.INSTALL if status.state is PluginState.NOT_INSTALLED else Operation.UPDATE
    replaced = [rival for rival in conflicts.rivals if replace and _can_switch_off(profile, rival)]
    obstacles = [provider_id_taken(profile, rival) for rival in conflicts.rivals if rival not in replaced]
    if obstacles and action is Operation.INSTALL:
        raise obstacles[0]
    switch_off = tuple(dict.fromkeys(rival.name for rival in replaced))
    steps = [Step(tr("Switch off {name}. Its files and its sign-in stay.", name=name)) for name in switch_off]
    if status.state is not PluginState.INSTALLED:
        steps += [*install_steps(home, profile, method), *launcher_steps(launcher, status.launcher)]
        steps += [
            Step(tr("Pack this installed bundle again, unchanged."), each.name) for each in to_repack(profile)
        ]
    blockers = [*obstacles, *conflicts.patch_problems]
    warnings = tuple(error.in_full for error in blockers)
    plan = Plan(action, profile, tuple(steps), warnings, switch_off, blocker=next(iter(blockers), None))
    plan = _with_default(plan, model) if model else plan
    return _with_search(plan) if search else plan


def plan_default(profile: Profile, model: str | None) -> Plan:
    """Make `model` the default. None takes ours away."""
    package = default_model_package(profile.name)
    if model is None:
        return Plan(Operation.CLEAR_DEFAULT, profile, tuple(clear_default_steps(profile)))
    if read_default_model(profile) is None:
        raise SiwcError(
            Code.DEFAULT_MODEL_UNSUPPORTED,
            tr("Profile {profile} has no default model.", profile=profile.name),
            tr("The program that uses it names the model, with the provider ID {id}.", id=PROVIDER_ID),
        )
    _require_plugin(profile)
    plan = _with_default(Plan(Operation.SET_DEFAULT, profile, ()), model)
    if plan.steps:
        install_method(profile, package)
    return plan


def plan_search(profile: Profile, on: bool) -> Plan:
    search = read_web_search(profile)
    if not on:
        override = search.override_of(False) if search else None
        warnings = (override.in_full,) if override else ()
        return Plan(Operation.SEARCH_OFF, profile, tuple(search_off_steps(profile)), warnings)
    if search is None:
        raise no_search(profile)
    _require_plugin(profile)
    plan = _with_search(Plan(Operation.SEARCH_ON, profile, ()))
    if plan.steps:
        install_method(profile, search_package(profile.name))
    return plan


def _require_plugin(profile: Profile) -> None:
    plugin = installed(profile, PLUGIN_PACKAGE)
    if not (plugin and plugin.listed and plugin.folder):
        raise SiwcError(
            Code.PLUGIN_NOT_INSTALLED,
            tr("Profile {profile} does not load the plugin.", profile=profile.name),
            tr(
                "Connect it on the Harness page, or run: siwc setup --profile {profile}", profile=profile.name
            ),
        )


def _with_search(plan: Plan) -> Plan:
    search = read_web_search(plan.profile)
    if search is None:
        return plan
    if override := search.override_of(True):
        plan = plan._replace(warnings=(*plan.warnings, override.in_full))
    if search.chosen and (search.locked or search.on_plan) and not search.problem:
        return plan
    step = Step(tr("Search the web on your plan, with a small bundle."), search_package(plan.profile.name))
    return plan._replace(steps=(*plan.steps, step), search=True)


def _with_default(plan: Plan, model: str) -> Plan:
    default = read_default_model(plan.profile)
    if default is None:
        return plan
    if override := default.override_of(model):
        plan = plan._replace(warnings=(*plan.warnings, override.in_full))
    if default.ours == model and default.origin is not Origin.OTHER_BUNDLE:
        return plan
    text = tr("Start new sessions on {model}, with a small bundle.", model=model)
    return plan._replace(
        steps=(*plan.steps, Step(text, default_model_package(plan.profile.name))), model=model
    )


def _copied_bundles(profile: Profile) -> list[str]:
    own = PLUGIN_PACKAGE, *our_bundles(profile.name)
    return [name for name in our_packages(profile) if name not in own]


def plan_uninstall(profile: Profile) -> Plan:
    rolling_back = tr("Remove the compaction bundle, so that DSH's own presets return.")
    steps = [*clear_default_steps(profile), *search_off_steps(profile)]
    steps += removal_steps(profile, bundle_package(profile.name), rolling_back)
    for name in _copied_bundles(profile):
        steps += removal_steps(profile, name, tr("Remove this bundle, which was made for another profile."))
    if installed(profile, PLUGIN_PACKAGE):
        steps += uninstall_steps(profile, install_method(profile, PLUGIN_PACKAGE))
    return Plan(Operation.UNINSTALL, profile, tuple(steps), uninstall_warnings(profile) if steps else ())


def plan_uninstall_everywhere(environ: Mapping[str, str]) -> tuple[list[Plan], list[SiwcError]]:
    """A plan for each profile that holds anything of ours, and an error for each that cannot be changed."""
    home, plans, failures = dsh_home(environ), [], []
    # By the manifests, so that a profile whose DSH cannot be found is a failure, and not passed over.
    for name in profile_names(home):
        try:
            if our_packages(Profile(name, Cli(Path(), home, environ))):
                plans.append(plan_uninstall(find_dsh(environ).profile(name)))
        except SiwcError as error:
            failures.append(error)
    return plans, failures


def carry_out(home: Home, plan: Plan) -> None:
    """Do what was shown. If the profile has changed since, do nothing."""
    with exclusively(home.root):
        if still_to_do(home, plan):
            perform(home, plan)


def still_to_do(home: Home, plan: Plan) -> bool:
    """False if it is done already. Raises if other steps are needed now. The caller holds the lock."""
    profile = plan.profile
    if plan.action is Operation.UNINSTALL:
        now = plan_uninstall(profile)
    elif plan.action in (Operation.INSTALL, Operation.UPDATE):
        now = plan_install(home, profile, replace=bool(plan.switch_off), model=plan.model, search=plan.search)
    elif plan.action in (Operation.SEARCH_ON, Operation.SEARCH_OFF):
        now = plan_search(profile, plan.action is Operation.SEARCH_ON) if plan.steps else plan
    else:
        now = plan_default(profile, plan.model) if plan.steps else plan
    if now.steps and now.steps != plan.steps:
        raise SiwcError(
            Code.PLAN_OUTDATED,
            tr("Profile {profile} changed in the meantime, so nothing was done.", profile=profile.name),
            tr("Try again to see what would change now."),
        )
    return bool(now.steps)


def perform(home: Home, plan: Plan) -> None:
    """The bundles come after the plugin and go before it: without it, they would make sessions fail."""
    profile = plan.profile
    begin_writing()
    if plan.action in (Operation.UNINSTALL, Operation.CLEAR_DEFAULT):
        remove_package(home.root, profile, default_model_package(profile.name))
    if plan.action in (Operation.UNINSTALL, Operation.SEARCH_OFF):
        remove_package(home.root, profile, search_package(profile.name))
    if plan.action is Operation.UNINSTALL:
        rollback(home.root, profile)
        for name in (*_copied_bundles(profile), PLUGIN_PACKAGE):
            remove_package(home.root, profile, name)
    installing = plan.action in (Operation.INSTALL, Operation.UPDATE)
    if installing and plugin_status(home, profile).state is not PluginState.INSTALLED:
        add_package(home.root, profile, plugin_package(current_launcher(home)), to_repack(profile))
    # After the install, so that a failed one leaves the user with the plugin that they had.
    for name in plan.switch_off:
        set_listed(profile, name, False)
    if plan.model:
        add_row_bundle(home, profile, default_model_bundle(profile, plan.model), read_default_model(profile))
    if plan.search:
        add_row_bundle(home, profile, search_bundle(profile), read_web_search(profile))


def _can_switch_off(profile: Profile, rival: Rival) -> bool:
    return rival.bundle is not None and not profile.is_desktop


def provider_id_taken(profile: Profile, rival: Rival) -> SiwcError:
    return SiwcError(
        Code.ROUTE_TAKEN,
        tr("Another plugin, {name}, uses the provider ID {id}.", name=rival.name, id=PROVIDER_ID),
        tr("DSH can use only one of the two. Switch that one off in profile {profile}.", profile=profile.name)
        if rival.bundle
        else tr("Disable or delete its entry in {path}, line {line}.", path=rival.path, line=rival.line),
    )


def _require_permanent_path(launcher: Launcher) -> None:
    # macOS runs a downloaded app from a random, temporary path until the user moves it.
    if "/AppTranslocation/" in launcher.command[0]:
        raise SiwcError(
            Code.APP_NOT_MOVED,
            tr("SIWC Desktop is running from a temporary place, where DSH could not find it again."),
            tr("Drag it to the Applications folder, then open it from there."),
        )
