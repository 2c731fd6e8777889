"""`siwc policy`: the request policy and the size limits."""

import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from siwc_desktop.cli.output import json_option, print_json, print_table, say
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.policy.declarations import COMPACT_AT, SETTINGS, Value, by_section, resolve
from siwc_desktop.core.policy.rules import BUDGET_MS, Budget, Entries, cautions, entries_of, review
from siwc_desktop.core.policy.values import from_typed, to_typed

if TYPE_CHECKING:
    from siwc_desktop.core.policy.formats import Written

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)
_KEYS = "\b\nKeys, with their defaults:\n" + "\n".join(
    textwrap.fill(f"  {key:<26}{to_typed(each, each.default):<8}{each.help}", 110, subsequent_indent=" " * 36)
    for key, each in SETTINGS.items()
)


@click.group()
def command() -> None:
    """Show or change timeouts, retries and size limits.

    A saved change governs a running DSH's next request.
    """


@command.command()
@json_option
def show(as_json: bool) -> None:
    """Show the policy in force."""
    _report(open_provider().read_settings().policy_values, as_json)


@command.command("set", epilog=_KEYS)
@click.argument("assignments", nargs=-1, required=True, metavar="KEY=VALUE...")
@json_option
def set_values(assignments: tuple[str, ...], as_json: bool) -> None:
    """Set values, all of them or none.

    Write durations as 90s, 2min or 1500ms, sizes as 16MiB and tokens as 150k. A number alone is
    milliseconds, bytes or tokens.
    """
    typed: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = map(str.strip, assignment.partition("="))
        if not equals or key in typed:
            raise click.UsageError(f"Give each key once, as KEY=VALUE: {assignment!r}")
        typed[key] = from_typed(text)
    _save(lambda saved: {**saved, **entries_of(typed)}, as_json)


@command.command(epilog=_KEYS)
@click.argument("keys", nargs=-1, required=True, metavar="KEY...")
@json_option
def unset(keys: tuple[str, ...], as_json: bool) -> None:
    """Return settings to their defaults."""
    review(entries_of({key: None for key in keys if key not in SETTINGS})).accepted()
    _save(lambda saved: {place: raw for place, raw in saved.items() if place[1] not in keys}, as_json)


@command.command()
@json_option
def reset(as_json: bool) -> None:
    """Return every setting to its default."""
    _save(lambda saved: {}, as_json)


@command.command()
@click.argument("file", type=_FILE)
@json_option
def check(file: Path, as_json: bool) -> None:
    """Check a JSON or YAML file, and save nothing."""
    written = _read(file)
    result = review(written.entries)
    if as_json and result.problems:
        problems = [
            {
                "key": each.key,
                "line": written.lines.get(each.place),
                "rule": each.rule,
                "fix": each.fix.values,
            }
            for each in result.problems
        ]
        print_json({"valid": False, "problems": problems})
    values = result.accepted()
    if as_json:
        print_json({"valid": True, "problems": [], **_described(values)})
    else:
        say("The policy is valid.\n")
        _report(values, as_json=False)


@command.command("import")
@click.argument("file", type=_FILE)
@json_option
def import_file(file: Path, as_json: bool) -> None:
    """Replace the policy with a JSON or YAML file's.

    The file is bare or under requestPolicy. The limits change only if it has a limits section.
    """
    _save(_read(file).over, as_json)


@command.command()
@click.argument("file", type=_FILE, default="-")
def export(file: Path) -> None:
    """Write what is set: YAML for a .yaml or .yml FILE, otherwise JSON."""
    from siwc_desktop.core.policy.formats import Format, write_file, write_text

    values = open_provider().read_settings().policy_values
    if str(file) == "-":
        click.echo(write_text(entries_of(values), Format.JSON, versioned=True), nl=False)
    else:
        write_file(file, values)


def _read(file: Path) -> "Written":
    from siwc_desktop.core.policy.formats import MAX_BYTES, read_bytes, read_file

    if str(file) != "-":
        return read_file(file)
    with click.open_file("-", "rb") as stream:
        return read_bytes(stream.read(MAX_BYTES + 1), "Standard input")


def _save(change: Callable[[Entries], Entries], as_json: bool) -> None:
    _report(run(lambda provider: provider.edit_policy(lambda saved: change(entries_of(saved)))), as_json)


def _described(values: dict[str, Value]) -> dict[str, object]:
    policy = resolve(values)
    return {
        **by_section({key: each.value_in(policy) for key, each in SETTINGS.items()}),
        "explicit": [key for key in SETTINGS if key in values],
        "worstHeadersWaitMs": Budget.of(policy).worst_ms,
    }


def _report(values: dict[str, Value], as_json: bool) -> None:
    for caution in cautions(values):
        unit = "" if caution.key == COMPACT_AT.key else " A number alone counts milliseconds."
        say(f"Note: {caution}{unit}", err=True)
    if as_json:
        print_json(_described(values))
        return
    policy = resolve(values)
    print_table(
        ("Setting", "Value", "Source"),
        (
            (key, to_typed(each, each.value_in(policy)), "set" if key in values else "default")
            for key, each in SETTINGS.items()
        ),
    )
    say(
        f"\nWorst-case wait for headers: {Budget.of(policy)} of the {BUDGET_MS // 1000} s budget.\n"
        "This is not a deadline for the whole step: preparation, backoff and streaming come on top."
    )
