"""`siwc bridge`"""

import click

from siwc_desktop.cli.provider import run
from siwc_desktop.dsh.bridge.server import serve


@click.command()
def command() -> None:
    """Serve DSH's plugin on standard input and output.

    The plugin starts this itself. It ends when its input closes.
    """
    run(serve)
