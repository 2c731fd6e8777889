"""`siwc dsh`: the provider plugin in DSH's profiles."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.dsh_report import (
    compaction_notes,
    default_json,
    default_notes,
    print_status_table,
    search_advice,
    search_json,
    status_json,
    status_notes,
)
from siwc_desktop.cli.output import (
    confirm,
    json_option,
    print_json,
    problem_json,
    report_failure,
    say,
    yes_option,
)
from siwc_desktop.cli.provider import run
from siwc_desktop.core.home import Home
from siwc_desktop.dsh.harness import Harness
from siwc_desktop.dsh.host.location import forget_location, location_file
from siwc_desktop.dsh.host.profiles import SHIPPED_PROFILES, Profile
from siwc_desktop.dsh.plugin.plans import Changes, Description, Plan

if TYPE_CHECKING:
    from siwc_desktop.dsh.status import ProfileStatus

T = TypeVar("T")


def open_harness() -> Harness:
    return Harness(Home.from_environment(), tell=partial(say, err=True))


def wait(operation: Awaitable[T]) -> T:
    """Run one Harness operation. Prompts stay outside the event loop, where Ctrl-C interrupts them."""
    return run(lambda _: operation)


def complete_profile(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    names = list(SHIPPED_PROFILES)
    with suppress(SiwcError):  # An error would spoil the line being typed. The command itself reports it.
        names += [profile.name for profile in wait(open_harness().find()).profiles()]
    return sorted({name for name in names if name.startswith(typed) and name.isprintable()})


class _Commands(click.Group):
    """The self-test is slow to import, so the other commands leave it out."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, "verify"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name != "verify":
            return super().get_command(ctx, cmd_name)
        from siwc_desktop.cli.verify import verify

        return verify


@click.group("dsh", cls=_Commands)
def command() -> None:
    """Connect DeepSeek Harness to your plan."""


@command.command()
@click.option("--profile", "name", shell_complete=complete_profile, help="Only this profile.")
@json_option
def status(name: str | None, as_json: bool) -> None:
    """Show DSH, and the plugin's state in each profile."""
    harness = open_harness()
    if name is None:
        found = wait(harness.status())
        dsh, reports = found.dsh, found.created or found.profiles
    else:
        dsh = wait(harness.find())
        reports = [wait(harness.profile_status(dsh.profile(name)))]
    version = wait(harness.version(dsh.cli))
    if as_json:
        profiles = [status_json(report) for report in reports]
        print_json(
            {
                "command": dsh.cli.path,
                "version": version,
                "home": dsh.home,
                "locationProblem": problem_json(dsh.saved.problem),
                "profiles": profiles,
            }
        )
        return
    say(f"DSH {version}\nCommand: {dsh.cli.path}\nHome:    {dsh.home}\n")
    if dsh.saved.problem:
        say(f"Warning: {dsh.saved.problem.in_full}\n", err=True)
    print_status_table(reports)
    for report in reports:
        # A fault in the home's patch file would otherwise be repeated for profiles that do not exist.
        if (report.profile.exists or report is reports[0]) and (notes := status_notes(report)):
            say("\n  ".join([f"\n{report.profile.name}:", *notes]))
    if advice := search_advice(reports):
        say(f"\n{advice}")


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
            confirm("Go ahead?", err=as_json)
        wait(harness.apply(plan))
    if as_json:
        print_json(status_json(wait(harness.profile_status(plan.profile))))
    elif plan.steps:
        _say_done(plan)
        report = wait(harness.profile_status(plan.profile))
        for note in (*default_notes(report), *compaction_notes(report)):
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
    """Remove the plugin, with the bundles that need it. Accounts and settings stay."""
    if everywhere == (name is not None):
        raise click.UsageError("Give either --profile or --all.")
    if quiet and not yes:
        raise click.UsageError("--quiet needs --yes.")
    harness = open_harness()
    if name is None:
        changes = wait(harness.plan_uninstall_everywhere())
    else:
        plan = wait(harness.plan_uninstall(wait(harness.profile(name))))
        changes = Changes([plan] if plan.steps else [])
    for plan in changes.plans:
        _show(plan._replace(steps=()) if quiet else plan, as_json)
    if changes.plans and not yes:
        confirm("Go ahead?", err=as_json)
    done = wait(harness.apply_all(changes))
    for plan in () if quiet or as_json else done.plans:
        _say_done(plan)
    # What the plan foresaw was printed with it.
    say_steps((), (each.in_full for each in done.shortfalls if each.in_full not in changes.warnings))
    for failure in done.failures:
        report_failure(failure)
    if done.failures:
        raise click.exceptions.Exit(1)
    if as_json:
        print_json([status_json(wait(harness.profile_status(plan.profile))) for plan in done.plans])
    elif not done.plans and not quiet:
        say("There is nothing to remove.")


@command.command()
@click.argument("slug", required=False)
@click.option("--profile", "name", required=True, shell_complete=complete_profile, help="Such as web.")
@click.option("--clear", is_flag=True, help="Take away the default that this app set.")
@json_option
def default(slug: str | None, name: str, clear: bool, as_json: bool) -> None:
    """Show or set the model that new sessions start on."""
    if clear and slug is not None:
        raise click.UsageError("SLUG and --clear exclude each other.")
    harness = open_harness()
    profile = wait(harness.profile(name))
    if clear or slug is not None:
        plan = wait(harness.plan_default(profile, slug))
        if slug is not None:
            run(lambda provider: provider.model(slug))
        _apply(harness, plan, as_json)
    report = _readable_status(harness, profile)
    if as_json:
        print_json(default_json(report))
    elif report.default is None:
        say(f"Profile {profile.name} has no default model. The program that uses it names one.")
    else:
        say(f"Default model: {report.default.summary}")
        for note in default_notes(report) if slug is None else ():
            say(note, err=True)


@command.command()
@click.argument("switch", metavar="[on|off]", type=click.Choice(["on", "off"]), required=False)
@click.option("--profile", "name", required=True, shell_complete=complete_profile, help="Such as web.")
@json_option
def search(switch: str | None, name: str, as_json: bool) -> None:
    """Show or set whether DSH's web search uses your plan."""
    harness = open_harness()
    profile = wait(harness.profile(name))
    if switch is not None:
        plan = wait(harness.plan_search(profile, switch == "on"))
        _apply(harness, plan, as_json)
    report = _readable_status(harness, profile)
    if as_json:
        print_json(search_json(report))
    elif report.search is None:
        say(f"Profile {profile.name} has no web search.")
    else:
        state = "on" if report.search.on_plan else "off"
        say(f"Web search on your plan: {state}. {report.search.explanation}")
        if problem := report.search_problem:
            say(str(problem), err=True)


@command.command()
@click.argument("program", metavar="[COMMAND]", required=False)
@click.option("--home", type=click.Path(path_type=Path), metavar="DIR", help="DSH's home folder.")
@click.option("--forget", is_flag=True, help="Forget what was saved, and search again.")
@json_option
def locate(program: str | None, home: Path | None, forget: bool, as_json: bool) -> None:
    """Save where DSH is, or show what is saved.

    COMMAND is the dsh command, or the folder of the DSH Desktop app.
    """
    given = program is not None or home is not None
    if forget and given:
        raise click.UsageError("--forget takes neither COMMAND nor --home.")
    data_folder = Home.from_environment().root
    if forget:
        forget_location(data_folder, command=True, home=True)
    elif given:
        wait(open_harness().locate(program, home))
    saved = location_file(data_folder).read()
    if as_json:
        print_json({"command": saved.command, "home": saved.home, "problem": problem_json(saved.problem)})
    else:
        say(f"Saved command: {saved.command or 'none'}\nSaved home:    {saved.home or 'none'}")
    for variable in saved.overridden_by(os.environ):
        say(f"Warning: {variable} is set, and overrides what is saved.", err=True)
    if saved.problem:
        say(f"Warning: {saved.problem.in_full}", err=True)


def say_steps(steps: Iterable[Description], warnings: Iterable[str], *, err: bool = False) -> None:
    for step in steps:
        say("\n      ".join([f"  - {step.text}", *step.detail.splitlines()]), err=err)
    for warning in warnings:
        say(f"Warning: {warning}", err=True)


def _apply(harness: Harness, plan: Plan, as_json: bool) -> None:
    wait(harness.apply(plan))
    say_steps((), plan.warnings)
    if plan.steps and not plan.warnings and not as_json:
        _say_done(plan)


def _readable_status(harness: Harness, profile: Profile) -> ProfileStatus:
    report = wait(harness.profile_status(profile))
    if report.plugin is None and report.obstacle:
        raise report.obstacle
    return report


def _show(plan: Plan, as_json: bool) -> None:
    if plan.steps:
        say(f"In profile {plan.profile.name}, this will:", err=as_json)
    say_steps(plan.descriptions, plan.warnings, err=as_json)


def _say_done(plan: Plan) -> None:
    say(f"{plan.outcome} {plan.afterwards}".rstrip())
