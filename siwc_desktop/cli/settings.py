"""`siwc settings`: moving all settings to another computer."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from siwc_desktop.cli.output import confirm, json_option, print_json, say, yes_option
from siwc_desktop.cli.provider import open_provider, run
from siwc_desktop.core.transfer.file import MAX_BYTES, export_bytes, export_file, parse, read_file

if TYPE_CHECKING:
    from siwc_desktop.core.transfer.plan import ImportPlan

_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


@click.group()
def command() -> None:
    """Export or import all settings.

    Sign-ins, the proxy password and where DSH is stay on this computer.
    """


@command.command()
@click.argument("file", type=_FILE, default="-")
def export(file: Path) -> None:
    """Write all settings as JSON, to FILE or to standard output."""
    provider = open_provider()
    if str(file) == "-":
        click.echo(export_bytes(provider.read_settings()), nl=False)
    else:
        export_file(provider.read_settings(), file, provider.home.root)
        say(f"The settings are in {file}. It holds no sign-in and no password.")


@command.command("import")
@click.argument("file", type=_FILE)
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@yes_option
@json_option
def import_file(file: Path, dry_run: bool, yes: bool, as_json: bool) -> None:
    """Replace all settings with an export's, after showing what changes."""
    if str(file) != "-":
        incoming = read_file(file)
    elif yes or dry_run:
        with click.open_file("-", "rb") as stream:
            incoming = parse(stream.read(MAX_BYTES + 1), "Standard input")
    else:
        raise click.UsageError("Standard input holds the file, so it cannot answer. Add --dry-run or --yes.")
    plan = run(lambda provider: provider.plan_import(incoming))
    importing = bool(plan.changes) and not dry_run
    if not as_json or (importing and not yes):
        _show(plan, err=as_json)
    if importing:
        if not yes:
            confirm("Import these settings?")
        run(lambda provider: provider.import_settings(plan))
    if as_json:
        changes = [{"key": each.key, "old": each.old, "new": each.new} for each in plan.changes]
        print_json(
            {"imported": importing, "changes": changes, "warnings": plan.warnings, "notes": plan.notes}
        )
    elif importing:
        say("Imported. DSH uses these settings from its next request.")


def _show(plan: ImportPlan, *, err: bool) -> None:
    for each in plan.changes:
        say(f"{each.title}: {each.in_words(each.old)} → {each.in_words(each.new)}", err=err)
    if not plan.changes:
        say("Nothing would change.", err=err)
    for label, texts in (("Note", plan.notes), ("Warning", plan.warnings)):
        for text in texts:
            say(f"{label}: {text}", err=err)
