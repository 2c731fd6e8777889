"""`siwc tasks`: what each of DSH's sessions is doing, and on which account."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta

import click
import msgspec

from siwc_desktop.base.i18n import sentences
from siwc_desktop.base.text import local_time, printable
from siwc_desktop.cli.output import confirm, json_option, print_json, print_table, say, time_json, yes_option
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.accounts.store import Accounts
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.task import Task, TaskState, nested
from siwc_desktop.core.tasks.words import account_label, duration, move_question
from siwc_desktop.core.timing.record import outcome_code

_SHOWN = 20
_SHORT_ID_LENGTH = 8
_UNITS = {"m": 60, "h": 3600, "d": 86_400}


@click.group(invoke_without_command=True)
@click.option(
    "--all", "everything", is_flag=True, help="List all of the last 30 days, and finished subagents."
)
@json_option
@click.pass_context
def command(context: click.Context, everything: bool, as_json: bool) -> None:
    """List DSH's tasks, continue them, or move one to another account.

    TASK is an ID, or the start of one.
    """
    if context.invoked_subcommand:
        return
    provider = open_provider()
    tasks = provider.tasks.read(None if everything or as_json else _SHOWN)
    if as_json:
        print_json([_report(task, provider.clock()) for task in tasks])
        return
    if tasks:
        shown = [task for task in tasks if everything or task.parent is None or task.state.is_open]
        _print(shown, provider.read_accounts(), provider.clock())
    else:
        say("No tasks yet. Send a message in DSH to a model of your plan.")
    if not provider.read_settings().record_usage:
        say("\nRecording is off, so new tasks are not listed. Turn it on with: siwc usage on")


@command.command("continue")
@click.argument("names", metavar="[TASK]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every paused task.")
@click.option("--at", "when", metavar="TIME", help="Once, at a time such as 18:30, 2026-03-31 07:00 or 2h.")
@click.option("--cancel", is_flag=True, help="Take back an earlier --at.")
@json_option
def resume(names: tuple[str, ...], everything: bool, when: str | None, cancel: bool, as_json: bool) -> None:
    """Start paused or stopped tasks again. If DSH is not running at a set time, they start when it does."""
    if bool(names) == everything:
        raise click.UsageError("Name the tasks, or give --all.")
    if cancel and when is not None:
        raise click.UsageError("--at and --cancel exclude each other.")
    provider = open_provider()
    at = None if when is None else _moment(when, provider.clock())
    if names:
        tasks = list({task.id: task for task in map(provider.tasks.find, names)}.values())
    elif cancel:
        tasks = [task for task in provider.tasks.read() if task.continue_at]
    else:
        tasks = _paused(provider)
    if cancel:
        ids = [task.id for task in tasks] if names else list(provider.orders.scheduled())
        run(lambda provider: provider.orders.unschedule(ids))
    else:
        ids = [task.id for task in tasks]
        run(lambda provider: provider.tasks.resume(tasks, at))
    if as_json:
        print_json({"tasks": ids, "at": at and time_json(at)})
    elif not tasks:
        say("No task has a set time now." if cancel else "No paused task can be continued from here.")
    for task in () if as_json else tasks:
        outcome = "has no set time now" if cancel else f"continues at {local_time(at)}" if at else "goes on"
        say(f"{task.name}: {outcome}.")


@command.command()
@click.argument("name", metavar="TASK")
@click.argument("account_name", metavar="ACCOUNT")
@yes_option
@json_option
def move(name: str, account_name: str, yes: bool, as_json: bool) -> None:
    """Move a session to another account. Its history then goes to that account."""
    provider = open_provider()
    account = provider.read_accounts().named(account_name)
    session_id, is_task = provider.tasks.session_named(name)
    if not yes:
        question = move_question(account)
        confirm(f"{question.text} {question.title}")
    run(lambda provider: provider.move_session(session_id, account.id))
    if as_json:
        print_json({"id": session_id, "account": account.id})
    else:
        unknown = "No recorded task has this ID. If DSH has such a session, it"
        say(f"{'The session' if is_task else unknown} now uses {account.label}.")


def _paused(provider: Provider) -> list[Task]:
    paused = [
        task for task in provider.tasks.read(0) if task.state is TaskState.PAUSED and task.is_unfinished
    ]
    for task in paused:
        if not task.can_continue:
            say(f"{task.name}: {task.next_step}", err=True)
    return [task for task in paused if task.can_continue]


def _moment(text: str, now: float) -> float:
    """A time of day is the next one."""
    text = text.strip()
    if span := re.fullmatch(r"\+?([0-9]{1,6}) ?([mhd])", text):
        return now + int(span[1]) * _UNITS[span[2]]
    with suppress(ValueError, OverflowError, OSError):  # The message below names the forms.
        if clock := re.fullmatch(r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2}))?", text):
            of_day = time(int(clock[1]), int(clock[2]), int(clock[3] or 0))
            today = datetime.combine(datetime.fromtimestamp(now).date(), of_day)
            return (today if today.timestamp() > now else today + timedelta(1)).timestamp()
        if ":" in text:
            return datetime.fromisoformat(text).timestamp()
    raise click.BadParameter(
        "Give a time such as 18:30 or “2026-03-31 07:00”, or a wait such as 30m, 2h or 1d.", param_hint="--at"
    )


def _report(task: Task, now: float) -> dict[str, object]:
    error = task.error
    return {
        "id": task.id,
        "title": task.title,
        "folder": task.folder,
        "profile": task.profile,
        "account": task.account or None,
        "model": task.model,
        "state": task.state,
        "code": task.code and outcome_code(task.code),
        "message": error and error.message,
        "nextStep": task.next_step or None,
        "parent": task.parent,
        "startedAt": time_json(task.started_at),
        "durationMs": round(task.seconds(now) * 1000),
        "continueAt": task.continue_at and time_json(task.continue_at),
        **msgspec.to_builtins(task.totals),
    }


def _print(tasks: Sequence[Task], stored: Accounts, now: float) -> None:
    def rows() -> Iterator[tuple[str, ...]]:
        for depth, task in nested(tasks):
            cost = task.totals.credits
            yield (
                _short_id(task),
                task.state.label,
                "↳ " * depth + printable(task.name, 40),
                printable(task.project, 24),
                account_label(task, stored),
                task.model,
                local_time(task.started_at),
                duration(task.seconds(now)),
                f"{task.totals.uncached_tokens:,}",
                "-" if cost is None else f"{cost:,.1f}",
            )

    header = ("ID", "State", "Task", "Folder", "Account", "Model", "Started", "Time", "Tokens", "Credits")
    print_table(header, rows(), figures=3)
    notes = defaultdict(list)
    for task in tasks:
        if task.continue_at:
            notes[f"Continues at {local_time(task.continue_at)}."].append(task)
        elif task.error and (task.needs_attention(now) or task.state is TaskState.WAITING):
            notes[sentences(task.error.message, task.next_step)].append(task)
    for note, named in notes.items():
        say(f"\n{', '.join(map(_short_id, named))}: {note}")
    if any(task.state is TaskState.PAUSED and task.can_continue for task in tasks):
        say("\nTo continue the paused tasks, run: siwc tasks continue --all")


def _short_id(task: Task) -> str:
    return printable(task.id.removeprefix("session-")[:_SHORT_ID_LENGTH], _SHORT_ID_LENGTH)
