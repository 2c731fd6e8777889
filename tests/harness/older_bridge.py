"""The real bridge. While the file `older` exists, it is one that does not know the card's call."""

import runpy
from pathlib import Path
from typing import Union, get_args

import msgspec

from siwc_desktop.dsh.bridge import protocol, server

if Path("older").exists():
    server.Ready = lambda *values, draws_card, **flags: protocol.Ready(*values, **flags)
    protocol._decoder = msgspec.json.Decoder(Union[*set(get_args(protocol.Incoming)) - {protocol.AskCard}])
runpy.run_module("siwc_desktop", run_name="__main__")
