"""What the commands print: JSON for programs, and tables and failures for people."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import click
import msgspec

from siwc_desktop.base.errors import SiwcError


def _also_from_group(context: click.Context, _: click.Parameter, given: bool) -> bool:
    return given or bool(context.parent and context.parent.params.get("as_json"))


json_option = click.option("--json", "as_json", is_flag=True, callback=_also_from_group, help="Print JSON.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask first.")

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def print_json(value: object) -> None:
    compact = msgspec.json.encode(value, enc_hook=lambda path: click.format_filename(str(path)))
    click.echo(msgspec.json.format(compact).decode())


def say(text: str = "", *, err: bool = False) -> None:
    """Print text that may come from a server or a file, which must not be able to drive the terminal."""
    click.echo(_inert(text), err=err)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[" ".join(_inert(str(cell)).split()) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        click.echo("  ".join(cells).rstrip())


def problem_json(error: SiwcError | None) -> dict[str, str] | None:
    return {"code": error.code, "message": error.message, "nextStep": error.next_step} if error else None


def report_failure(error: SiwcError) -> None:
    say(f"{error.code}: {error.message}", err=True)
    if error.next_step:
        say(error.next_step, err=True)
    facts = {"deadline": error.deadline, "HTTP status": error.status, "request ID": error.request_id}
    if known := [f"{name} {value}" for name, value in facts.items() if value]:
        say(f"({', '.join(known)})", err=True)


def _inert(text: str) -> str:
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
