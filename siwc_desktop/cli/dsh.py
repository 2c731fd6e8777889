"""`siwc dsh`: the provider plugin in DSH's profiles."""

from __future__ import annotations

from collections.abc import Awaitable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import (
    json_option,
    print_json,
    print_table,
    problem_json,
    report_failure,
    say,
    yes_option,
)
from siwc_desktop.cli.running import run
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.profiles import SHIPPED_PROFILES

if TYPE_CHECKING:
    from siwc_desktop.dsh.plugin.changes import Plan
    from siwc_desktop.dsh.status import ProfileStatus

T = TypeVar("T")


def open_harness() -> Harness:
    return Harness(Home.from_environment())


def wait(operation: Awaitable[T]) -> T:
    """Run one Harness operation. Prompts stay outside the event loop, where Ctrl-C interrupts them."""
    return run(lambda _: operation)


def complete_profile(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    names = list(SHIPPED_PROFILES)
    with suppress(SiwcError):
        names += [profile.name for profile in wait(open_harness().find()).profiles()]
    return sorted({name for name in names if name.startswith(typed)})


@click.group("dsh")
def command() -> None:
    """Connect DeepSeek Harness to your plan."""


@command.command()
@click.option("--profile", "name", shell_complete=complete_profile, help="Only this profile.")
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show DSH, and the plugin's state in each profile."""
    harness = open_harness()
    if name is None:
        dsh, reports = wait(harness.status())
    else:
        dsh = wait(harness.find())
        reports = [wait(harness.profile_status(dsh.profile(name)))]
    version = wait(harness.version(dsh.cli))
    if as_json:
        profiles = [_as_json(report) for report in reports]
        print_json({"command": dsh.cli.path, "version": version, "home": dsh.home, "profiles": profiles})
        return
    say(f"DSH {version}\nCommand: {dsh.cli.path}\nHome:    {dsh.home}\n")
    print_table(("PROFILE", "DSH", "PLUGIN", "COMPACTION"), map(_as_row, reports))
    for report in reports:
        if notes := _notes(report):
            say("\n  ".join([f"\n{report.profile.name}:", *notes]))


@command.command()
@click.option(
    "--profile", "name", required=True, shell_complete=complete_profile, help="Such as web or desktop."
)
@click.option("--replace", is_flag=True, help="Switch off another bundle that uses the same provider ID.")
@yes_option
@json_option
def install(name: str, replace: bool, yes: bool, as_json: bool) -> None:
    """Install the plugin, or bring it up to date."""
    harness = open_harness()
    plan = wait(harness.plan_install(wait(harness.profile(name)), replace=replace))
    _show(plan, as_json)
    if plan.steps:
        if not yes:
            click.confirm("Go ahead?", abort=True, err=as_json)
        wait(harness.apply(plan))
    if as_json:
        print_json(_as_json(wait(harness.profile_status(plan.profile))))
    elif plan.steps:
        _say_done(plan)
        for note in _compaction_notes(wait(harness.profile_status(plan.profile))):
            say(note)
    else:
        say(plan.outcome)


@command.command()
@click.option("--profile", "name", shell_complete=complete_profile, help="Such as web or desktop.")
@click.option("--all", "everywhere", is_flag=True, help="Every profile, as before deleting SIWC Desktop.")
@click.option("--quiet", "-q", is_flag=True, help="With --yes, print only warnings and failures.")
@yes_option
@json_option
def uninstall(name: str | None, everywhere: bool, quiet: bool, yes: bool, as_json: bool) -> None:
    """Remove the plugin, and any compaction bundle. Accounts and settings stay."""
    if everywhere == (name is not None):
        raise click.UsageError("Give either --profile or --all.")
    if quiet and not yes:
        raise click.UsageError("--quiet needs --yes.")
    harness = open_harness()
    if name is None:
        plans, failures = wait(harness.plan_uninstall_everywhere())
    else:
        plans, failures = [wait(harness.plan_uninstall(wait(harness.profile(name))))], []
    plans = [plan for plan in plans if plan.steps]
    for plan in plans:
        _show(plan._replace(steps=()) if quiet else plan, as_json)
    if plans and not yes:
        click.confirm("Go ahead?", abort=True, err=as_json)
    for plan in plans:
        try:
            wait(harness.apply(plan))
            if not quiet and not as_json:
                _say_done(plan)
        except SiwcError as error:
            failures.append(error)
    for failure in failures:
        report_failure(failure)
    if failures:
        raise click.exceptions.Exit(1)
    if as_json:
        print_json([_as_json(wait(harness.profile_status(plan.profile))) for plan in plans])
    elif not plans and not quiet:
        say("There is nothing to remove.")


def _show(plan: Plan, as_json: bool) -> None:
    if plan.steps:
        say(f"In profile {plan.profile.name}, this will:", err=as_json)
    for step in plan.steps:
        say(f"  - {step.text}" + (f"\n      {step.detail}" if step.detail else ""), err=as_json)
    for warning in plan.warnings:
        say(f"Warning: {warning}", err=True)


def _say_done(plan: Plan) -> None:
    say(f"{plan.outcome} {plan.afterwards}")


def _as_row(report: ProfileStatus) -> tuple[str, ...]:
    state = "installed" if report.state.connected else report.state.replace("-", " ")
    compaction = report.coverage.label.lower() if report.coverage else "-"
    return report.profile.name, report.version or "unknown", state, compaction


def _notes(report: ProfileStatus) -> list[str]:
    notes = [str(error) for error in (report.obstacle, *report.problems) if error]
    if report.plugin:
        notes += map(report.plugin.explain, report.plugin.staleness)
    if report.plan and (report.in_use or report.plan.switch_off):
        replace = " --replace" if report.plan.switch_off else ""
        notes.append(f"To fix that, run: siwc dsh install --profile {report.profile.name}{replace}")
    return notes + _compaction_notes(report)


def _compaction_notes(report: ProfileStatus) -> list[str]:
    if report.compaction is None:
        return []
    return [
        str(report.compaction),
        f"For each preset, run: siwc compaction status --profile {report.profile.name}",
    ]


def _as_json(report: ProfileStatus) -> dict[str, object]:
    plugin = report.plugin
    return {
        "name": report.profile.name,
        "dshVersion": report.version,
        "overall": report.state,
        "state": plugin.state if plugin else "unknown",
        "route": plugin.installed.method if plugin and plugin.installed else None,
        "recorded": plugin.launcher if plugin else None,
        "stale": plugin.staleness if plugin else [],
        "obstacle": problem_json(report.obstacle),
        "problems": [problem_json(problem) for problem in report.problems],
        "compactionRepaired": report.bundle_in_force,
        "compaction": problem_json(report.compaction),
    }
