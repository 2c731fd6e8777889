"""`siwc simulator`: the stand-in for OpenAI, as a process of its own."""

import os
import time
from contextlib import ExitStack, suppress

import click
import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.cli.output import json_option
from siwc_desktop.simulator import Simulator

_READING_PACE = 0.02


@click.command("simulator")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="By default, any free port.")
@json_option
def command(port: int, as_json: bool) -> None:
    """Serve a stand-in for OpenAI on this computer, until interrupted."""
    with suppress(KeyboardInterrupt), ExitStack() as running:
        try:
            url = running.enter_context(Simulator(port=port, pace=_READING_PACE, record=False)).url
        except OSError as error:
            raise SiwcError(
                Code.SIMULATOR_PORT_UNAVAILABLE, port=port, reason=os.strerror(error.errno or 0)
            ) from error
        # One line in both forms, because a caller reads it while the process keeps running.
        click.echo(msgspec.json.encode({"url": url}).decode() if as_json else url)
        click.echo(f"Set SIWC_SANDBOX_URL={url} to use it. Ctrl-C stops it.", err=True)
        while True:
            time.sleep(3600)
