"""The entry point. A command's module is imported only when it is asked for."""

import io
import sys
from importlib import import_module

import click

from siwc_desktop import __version__
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.places import Reader, use_reader
from siwc_desktop.cli.output import report_failure

#: Where each command is, and its line in the help. Listing the commands then imports none of them.
COMMANDS = {
    "setup": ("setup:setup", "Sign in, connect DeepSeek Harness, and test it."),
    "login": ("login:login", "Sign in with ChatGPT."),
    "logout": ("login:logout", "Revoke an account's tokens, then delete them."),
    "accounts": ("accounts:command", "List, choose and remove accounts."),
    "models": ("models:command", "List the active account's models."),
    "check": ("check:check", "Send one small request on your plan."),
    "status": ("status:command", "Show each running DSH and its requests."),
    "tasks": ("tasks:command", "List DSH's tasks, and continue or move them."),
    "usage": ("usage:command", "Show the requests and tokens used."),
    "policy": ("policy:command", "Show or change timeouts, retries and size limits."),
    "timing": ("timing:command", "Sum up the recorded attempts."),
    "dsh": ("dsh:command", "Connect DeepSeek Harness to your plan."),
    "compaction": ("compaction:command", "See how long sessions are compacted, or change it."),
    "network": ("network:command", "Show, test or set the proxy and the CA file."),
    "settings": ("settings:command", "Export or import all settings."),
    "doctor": ("check:doctor", "Check the network, the account and DSH."),
    "reset": ("reset:reset", "Disconnect DSH, revoke every account, and delete this app's data."),
    "simulator": ("simulator:command", "Serve a stand-in for OpenAI on this computer."),
    "bridge": ("bridge:command", "Serve DSH's plugin on standard input and output."),
}


def load_command(name: str) -> click.Command:
    module, _, attribute = COMMANDS[name][0].partition(":")
    command: click.Command = getattr(import_module(f"siwc_desktop.cli.{module}"), attribute)
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return click.Command(cmd_name, help=COMMANDS[cmd_name][1]) if cmd_name in COMMANDS else None

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, listed, rest = super().resolve_command(ctx, args)
        return name, load_command(name) if name and listed else None, rest

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SiwcError as error:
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
    use_reader(Reader.COMMAND)
    siwc(prog_name="siwc")
