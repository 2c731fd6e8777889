"""The real bridge. While the file `older` exists, it is one that knows neither the card nor search."""

import runpy
from pathlib import Path
from typing import Union, get_args

import msgspec

from siwc_desktop.dsh.bridge import protocol, server

if Path("older").exists():
    server.Ready = lambda *values, draws_card, searches, **flags: protocol.Ready(*values, **flags)
    known = set(get_args(protocol.Incoming)) - {protocol.AskCard, protocol.Search}
    protocol._decoder = msgspec.json.Decoder(Union[*known])
runpy.run_module("siwc_desktop", run_name="__main__")
