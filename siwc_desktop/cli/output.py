"""What the commands print: JSON for programs, and tables and failures for people."""

import unicodedata
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import click
import msgspec

from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.text import escape_controls, escape_json_controls, printable


def _also_from_group(context: click.Context, _: click.Parameter, given: bool) -> bool:
    return given or bool(context.parent and context.parent.params.get("as_json"))


json_option = click.option("--json", "as_json", is_flag=True, callback=_also_from_group, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

#: A longer cell is cut, and one longer than a column may be does not widen the others.
_MAX_CELL_LENGTH = 1000
_MAX_COLUMN_WIDTH = 60


def print_json(value: object) -> None:
    compact = msgspec.json.encode(value, enc_hook=lambda path: click.format_filename(str(path)))
    click.echo(escape_json_controls(msgspec.json.format(compact).decode()))


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that may come from a server or a file, which must not be able to drive the terminal."""
    click.echo(escape_controls(text), err=err)


def confirm(question: str, *, err: bool = True) -> None:
    """Ask, and end the command unless the answer is yes."""
    click.confirm(escape_controls(question), abort=True, err=err)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], figures: int = 0) -> None:
    """The last `figures` columns are aligned to the right."""
    lines = [[printable(str(cell), _MAX_CELL_LENGTH) for cell in row] for row in (header, *rows)]
    widths = [min(max(map(_width, column)), _MAX_COLUMN_WIDTH) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.rjust(width) if column >= len(line) - figures else cell + " " * (width - _width(cell))
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        click.echo("  ".join(cells).rstrip())


def time_json(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def problem_json(error: SiwcError | None) -> dict[str, str] | None:
    return {"code": error.code, "message": error.message, "nextStep": error.next_step} if error else None


def report_failure(error: SiwcError) -> None:
    say(f"{error.code}: {error.message}", err=True)
    if error.next_step:
        say(error.next_step, err=True)
    facts = {"deadline": error.deadline, "HTTP status": error.status, "request ID": error.request_id}
    if known := [f"{name} {value}" for name, value in facts.items() if value]:
        say(f"({', '.join(known)})", err=True)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
