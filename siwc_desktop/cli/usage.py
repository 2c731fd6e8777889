"""`siwc usage`: what the ledger holds."""

from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.base.text import local_time, printable
from siwc_desktop.cli.output import (
    confirm,
    json_option,
    print_json,
    print_table,
    problem_json,
    say,
    time_json,
    yes_option,
)
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.cli.spending import (
    credits_json,
    credits_text,
    print_next_steps,
    print_spending,
    spending_json,
)
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.tasks.splits import TaskSplit, split_usage
from siwc_desktop.core.usage.credits import RATES_DATE, RATES_SOURCE
from siwc_desktop.core.usage.entries import profile_label
from siwc_desktop.core.usage.export import export
from siwc_desktop.core.usage.ledger import Ledger
from siwc_desktop.core.usage.periods import Period, Step, parse_since
from siwc_desktop.core.usage.reports import Failure, Group, Limit, Split, Totals, added
from siwc_desktop.core.usage.spending import Spending

_DEFAULT_SINCE = "7d"
_GROUPINGS: dict[str, Step | Split | TaskSplit] = {each.value: each for each in (*Step, *Split, *TaskSplit)}
_FAILURES_PRINTED = 5
_LIMITS_PRINTED = 3


@click.group(invoke_without_command=True)
@click.option(
    "--since", metavar="WHEN", help="Such as 5h, 7d, 2w, today, week, all or 2026-03-31. [default: 7d]"
)
@click.option("--by", type=click.Choice(list(_GROUPINGS)), help="What to group by. [default: day]")
@click.option("--account", "name", metavar="ACCOUNT", help="Count only this account. [default: all]")
@json_option
@click.pass_context
def command(
    context: click.Context, since: str | None, by: str | None, name: str | None, as_json: bool
) -> None:
    """Show the requests, tokens and estimated credits used through this app.

    Without --since or --by it gives an overview, with earlier limits and recent failures.
    """
    if context.invoked_subcommand:
        if since is not None or by or name is not None:
            raise click.UsageError(
                f"--since, --by and --account do not apply to {context.invoked_subcommand}."
            )
        return
    provider = open_provider()
    start = parse_since(_DEFAULT_SINCE if since is None else since, provider.clock())
    if start is None:
        raise click.BadParameter(
            "Give a span such as 30m, 5h, 7d or 2w, a past date such as 2026-03-31, today, week or all.",
            param_hint="--since",
        )
    enabled, ledger = provider.read_settings().record_usage, provider.open_ledger()
    account, problem = None if name is None else _account_id(provider, name), ledger.problem()
    if since is None and by is None and not as_json:
        _print_overview(ledger, provider.clock(), account)
    else:
        by = by or Step.DAY
        groups = _groups(provider, _GROUPINGS[by], start, account)
        total = added(group.totals for group in groups)
        if as_json:
            last_limit, failures = ledger.incidents(account)
            print_json(
                {
                    "enabled": enabled,
                    "since": time_json(start),
                    "by": by,
                    "account": account,
                    "total": _totals_json(total),
                    "groups": [_group_json(group) for group in groups],
                    "ratesDate": f"{RATES_DATE:%Y-%m}",
                    "ratesSource": RATES_SOURCE,
                    **spending_json(provider, start, account),
                    "lastLimit": last_limit and _limit_json(last_limit),
                    "failures": [_failure_json(failure) for failure in failures],
                    "problem": problem_json(problem),
                }
            )
            return
        if groups:
            rows = [*((each.label, each.totals) for each in groups), ("Total", total)]
            _print_tables([(by.capitalize(), rows)], ledger.spending(start, account))
        else:
            say("No usage is recorded for that time.")
    print_next_steps(provider, account)
    if not enabled:
        say("\nRecording is off. Turn it on with: siwc usage on")
    elif problem:
        say(f"\n{problem.in_full}", err=True)


@command.command("export")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@json_option
def export_attempts(file: Path, as_json: bool) -> None:
    """Write every recorded attempt as CSV."""
    if str(file) == "-":
        raise click.UsageError("Name a file. For the sums as JSON, run: siwc usage --json")
    count = export(open_provider().open_ledger(), file)
    if as_json:
        print_json({"file": file, "records": count})
    else:
        say(f"Attempts written to {file}: {count:,}.")


@command.command()
@yes_option
def clear(yes: bool) -> None:
    """Delete the records of usage and of tasks."""
    if not yes:
        confirm("Delete all records of usage and of tasks? DSH keeps its sessions.")
    run(Provider.clear_usage)
    say("The records of usage and of tasks are deleted.")


@command.command()
def on() -> None:
    """Record usage and tasks. This is the default."""
    run(lambda provider: provider.set_usage_recording(True))
    say(
        "Usage and tasks are recorded, on this computer only. A task's title and folder are kept for 30 days."
    )


@command.command()
def off() -> None:
    """Stop recording usage and tasks, in every process. What is recorded stays."""
    run(lambda provider: provider.set_usage_recording(False))
    say("Usage and tasks are no longer recorded. To delete what is recorded, run: siwc usage clear")


def _account_id(provider: Provider, name: str) -> str:
    """An account that was removed is still in the ledger, under its ID."""
    try:
        return provider.read_accounts().named(name).id
    except SiwcError:
        if name.isascii() and name and provider.open_ledger().has_account(name):
            return name
        raise


def _groups(
    provider: Provider, by: Step | Split | TaskSplit, since: float, account: str | None
) -> tuple[Group, ...]:
    ledger = provider.open_ledger()
    if isinstance(by, Step):
        return ledger.by_time(by, since, account)
    return split_usage(ledger, provider.home.tasks_file, by, ledger.spans(Step.DAY, since), account).groups()


def _totals_json(totals: Totals) -> dict[str, object]:
    return {**_counts_json(totals), "credits": credits_json(totals.credits)}


def _counts_json(totals: Totals) -> dict[str, object]:
    return {key: count for key, count in msgspec.to_builtins(totals).items() if key != "credits"}


def _group_json(group: Group) -> dict[str, object]:
    return {"key": group.key, "label": group.label, **_totals_json(group.totals)}


def _limit_json(limit: Limit) -> dict[str, object]:
    return {
        "at": time_json(limit.at),
        "account": limit.account,
        "fiveHoursBefore": _counts_json(limit.five_hours),
        "sevenDaysBefore": _counts_json(limit.seven_days),
    }


def _failure_json(failure: Failure) -> dict[str, object]:
    words = {"message": failure.error.message, "nextStep": failure.error.next_step}
    return {**msgspec.to_builtins(failure), "at": time_json(failure.at), **words}


def _print_overview(ledger: Ledger, now: float, account: str | None) -> None:
    if not ledger.has_account(account):
        say("No usage is recorded yet.")
        return
    models = {period: ledger.by_split(Split.MODEL, period.start(now), account) for period in Period}
    tables = [
        ("", [(period.label, added(each.totals for each in groups)) for period, groups in models.items()]),
        ("Model, last 30 days", [(each.label, each.totals) for each in models[Period.THIRTY_DAYS]]),
    ]
    _print_tables(tables, ledger.spending(Period.THIRTY_DAYS.start(now), account), ", last 30 days")
    if limits := ledger.limits(account, _LIMITS_PRINTED):
        say(f"\nWhat {limits[0].account_label} had used before its limits, without cached input")
        header = ("Limit reached", "Tokens in 5 hours", "Tokens in 7 days")
        print_table(header, map(_limit_row, limits), figures=2)
        say("This is not your quota, because other apps use the plan too.")
    if failures := ledger.incidents(account)[1]:
        say("\nRecent failures")
    for failure in failures[:_FAILURES_PRINTED]:
        facts = [failure.code, failure.model, profile_label(failure.profile), failure.purpose.label]
        facts += [f"{failure.count:,} times"] if failure.count > 1 else []
        facts += ["ended a task"] if failure.ended_task else []
        say(f"{local_time(failure.at)}  {printable(', '.join(facts), 300)}\n  {failure.error.in_full}")
    say(f"\nThis counts only what went through this app. Manage usage at {USAGE_URL}")


def _limit_row(limit: Limit) -> tuple[str, ...]:
    return local_time(limit.at), *(
        f"{each.uncached_tokens:,}" for each in (limit.five_hours, limit.seven_days)
    )


def _print_tables(
    tables: Sequence[tuple[str, Sequence[tuple[str, Totals]]]], spending: Spending, period: str = ""
) -> None:
    """They have a column of credits if any row has some."""
    header = ["Requests", "Input tokens", "Cached", "Output tokens", "Compactions", "Failed"]
    if priced := any(totals.credits for _, rows in tables for _, totals in rows):
        header.append("Credits")
    for number, (title, rows) in enumerate(each for each in tables if each[1]):
        if number:
            say()
        lines = ((label, *_figures(totals)[: len(header)]) for label, totals in rows)
        print_table((title, *header), lines, figures=len(header))
    print_spending(spending, period)
    if priced or spending.parts:
        say(
            f"\nCredits are an estimate, by {RATES_SOURCE} of {RATES_DATE:%B %Y}. "
            "A dash means that a model's rate is unknown."
        )


def _figures(totals: Totals) -> tuple[str, ...]:
    cached = "-" if totals.cached_share is None else f"{totals.cached_share:.0%}"
    counts = (totals.requests, totals.input_tokens, totals.output_tokens, totals.compactions, totals.failed)
    requests, input_tokens, *rest = (f"{count:,}" for count in counts)
    return requests, input_tokens, cached, *rest, credits_text(totals.credits)
