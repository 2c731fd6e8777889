"""The entry point. A command's module is imported only when it is asked for."""

import io
import sys
from importlib import import_module

import click

from siwc_desktop import __version__
from siwc_desktop.base.errors import SiwcError

#: Each is the `command` of the module with its name.
COMMANDS = (
    "login",
    "logout",
    "accounts",
    "models",
    "check",
    "policy",
    "timing",
    "dsh",
    "compaction",
    "network",
    "doctor",
    "simulator",
    "bridge",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"siwc_desktop.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SiwcError as error:
            from siwc_desktop.cli.output import report_failure

            report_failure(error)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="siwc %(version)s")
def siwc() -> None:
    """Use your ChatGPT plan in DeepSeek Harness."""


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        # Redirected output would otherwise take the legacy code page on Windows.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    siwc(prog_name="siwc")
