"""`siwc usage`: what the ledger holds."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import click
import msgspec

from siwc_desktop.base.places import USAGE_URL
from siwc_desktop.base.text import printable
from siwc_desktop.cli.output import (
    confirm,
    json_option,
    print_json,
    print_table,
    problem_json,
    say,
    yes_option,
)
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.provider import Provider
from siwc_desktop.core.usage.entries import profile_label
from siwc_desktop.core.usage.export import export
from siwc_desktop.core.usage.periods import Period, parse_since
from siwc_desktop.core.usage.reports import Failure, Group, Limit, Overview, Split, Totals, added

_DEFAULT_SINCE, _BY_DAY = "7d", "day"
_FAILURES_PRINTED = 5


@click.group(invoke_without_command=True)
@click.option(
    "--since", metavar="WHEN", help="Such as 5h, 7d, 2w, today, week, all or 2026-03-31. [default: 7d]"
)
@click.option("--by", type=click.Choice([_BY_DAY, *map(str, Split)]), help="What to group by. [default: day]")
@json_option
@click.pass_context
def command(context: click.Context, since: str | None, by: str | None, as_json: bool) -> None:
    """Show the requests and tokens used through this app.

    Without an option it gives an overview, with the last limit and recent failures.
    """
    if context.invoked_subcommand:
        if since is not None or by:
            raise click.UsageError(f"--since and --by do not apply to {context.invoked_subcommand}.")
        return
    provider = open_provider()
    start = parse_since(_DEFAULT_SINCE if since is None else since, provider.clock())
    if start is None:
        raise click.BadParameter(
            "Give a span such as 30m, 5h, 7d or 2w, a past date such as 2026-03-31, today, week or all.",
            param_hint="--since",
        )
    enabled, ledger = provider.read_settings().record_usage, provider.open_ledger()
    if since is None and by is None and not as_json:
        overview = ledger.overview()
        problem = overview.problem
        _print_overview(overview)
    else:
        by = by or _BY_DAY
        groups = ledger.by_day(start) if by == _BY_DAY else ledger.by_split(Split(by), start)
        total, problem = added(group.totals for group in groups), ledger.problem()
        if as_json:
            last_limit, failures = ledger.incidents()
            print_json(
                {
                    "enabled": enabled,
                    "since": _iso(start),
                    "by": by,
                    "total": total,
                    "groups": [_group_json(group) for group in groups],
                    "lastLimit": last_limit and _limit_json(last_limit),
                    "failures": [_failure_json(failure) for failure in failures],
                    "problem": problem_json(problem),
                }
            )
            return
        if groups:
            _print_totals(
                by.capitalize(), [*((each.label, each.totals) for each in groups), ("Total", total)]
            )
        else:
            say("No usage is recorded for that time.")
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
    """Delete the whole usage record."""
    if not yes:
        confirm("Delete the whole usage record?")
    run(Provider.clear_usage)
    say("The usage record is deleted.")


@command.command()
def on() -> None:
    """Record usage. This is the default."""
    run(lambda provider: provider.set_usage_recording(True))
    say("Usage is recorded.")


@command.command()
def off() -> None:
    """Stop recording usage, in every process. What is recorded stays."""
    run(lambda provider: provider.set_usage_recording(False))
    say("Usage is no longer recorded. To delete what is recorded, run: siwc usage clear")


def _group_json(group: Group) -> dict[str, object]:
    return {"key": group.key, "label": group.label, **msgspec.to_builtins(group.totals)}


def _limit_json(limit: Limit) -> dict[str, object]:
    before = {"fiveHoursBefore": limit.five_hours, "sevenDaysBefore": limit.seven_days}
    return {"at": _iso(limit.at), "account": limit.account, **before}


def _failure_json(failure: Failure) -> dict[str, object]:
    words = {"message": failure.error.message, "nextStep": failure.error.next_step}
    return {**msgspec.structs.asdict(failure), "at": _iso(failure.at), **words}


def _print_overview(overview: Overview) -> None:
    if overview.empty:
        say("No usage is recorded yet.")
        return
    _print_totals("", [(period.label, each.total) for period, each in overview.periods.items()])
    if models := overview.periods[Period.THIRTY_DAYS].splits[Split.MODEL]:
        say()
        _print_totals("Model, last 30 days", [(each.label, each.totals) for each in models])
    if limit := overview.last_limit:
        say(f"\n{limit.account_label} last reached a usage limit at {_local(limit.at)}.")
        say(
            f"Through this app it had used {limit.five_hours.tokens:,} tokens in the 5 hours before, "
            f"and {limit.seven_days.tokens:,} in the 7 days before."
        )
    if overview.failures:
        say("\nRecent failures (DSH may have tried again and succeeded)")
    for failure in overview.failures[:_FAILURES_PRINTED]:
        facts = [failure.code, failure.model, profile_label(failure.profile), failure.purpose.label]
        facts += [f"{failure.count:,} times"] if failure.count > 1 else []
        say(f"{_local(failure.at)}  {printable(', '.join(facts), 300)}\n  {failure.error.in_full}")
    say(f"\nThis counts only what went through this app. Manage usage at {USAGE_URL}")


def _print_totals(title: str, rows: Iterable[tuple[str, Totals]]) -> None:
    header = ("Requests", "Input tokens", "Cached", "Output tokens", "Compactions", "Failed")
    print_table((title, *header), ((label, *_figures(totals)) for label, totals in rows), figures=len(header))


def _figures(totals: Totals) -> tuple[str, ...]:
    cached = "-" if totals.cached_share is None else f"{totals.cached_share:.0%}"
    counts = (totals.requests, totals.input_tokens, totals.output_tokens, totals.compactions, totals.failed)
    requests, input_tokens, *rest = (f"{count:,}" for count in counts)
    return requests, input_tokens, cached, *rest


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def _local(moment: float) -> str:
    return datetime.fromtimestamp(moment).strftime("%Y-%m-%d %H:%M")
