"""Starts a recorded bridge command as the plugin does, to learn whether DSH could use it."""

import asyncio
import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.json_text import UNREADABLE
from siwc_desktop.base.places import advice
from siwc_desktop.dsh.bridge.protocol import Greeting, Hello, Ready, encode_line
from siwc_desktop.dsh.contract import CONTRACT
from siwc_desktop.dsh.host.process import NO_WINDOW


def bridge_environment(
    home: Path, sandbox_url: str | None, inherited: Mapping[str, str] = os.environ
) -> dict[str, str]:
    # Windows ignores the case of names, so going by what is there avoids passing a proxy twice.
    allowed = {name: value for name, value in inherited.items() if name in CONTRACT.environment}
    sandbox = {"SIWC_SANDBOX_URL": sandbox_url} if sandbox_url else {}
    return {**allowed, **CONTRACT.allocator, "SIWC_HOME": str(home), **sandbox}


async def shake_hands(command: Sequence[str], home: Path, sandbox_url: str | None) -> Ready:
    """The bridge's version and network route. It makes no request and touches no token."""
    try:
        process = await asyncio.to_thread(
            subprocess.run,
            command,
            input=encode_line(Hello(CONTRACT.protocol, describe_route=True)),
            capture_output=True,
            cwd=home,
            env=bridge_environment(home, sandbox_url),
            timeout=CONTRACT.handshake_timeout_ms / 1000,
            creationflags=NO_WINDOW,
        )
    except OSError:
        raise SiwcError(
            Code.BRIDGE_MISSING,
            tr("The plugin's command {program} cannot be started in {home}.", program=command[0], home=home),
        ) from None
    except subprocess.TimeoutExpired:
        raise SiwcError(Code.BRIDGE_UNRESPONSIVE) from None
    if not process.stdout:
        raise SiwcError(
            Code.BRIDGE_CRASHED,
            tr("The bridge stopped with exit code {code} before it answered.", code=process.returncode),
            advice("Reinstall SIWC Desktop, then update the plugin {at.UPDATE}."),
        )
    return _read_ready(process.stdout.partition(b"\n")[0])


def _read_ready(line: bytes) -> Ready:
    try:
        greeting = msgspec.json.decode(line, type=Greeting)
        if greeting.protocol == CONTRACT.protocol:
            return msgspec.json.decode(line, type=Ready)
    except UNREADABLE:
        raise SiwcError(Code.BRIDGE_PROTOCOL_ERROR) from None
    raise SiwcError(Code.BRIDGE_VERSION_MISMATCH, version=greeting.version)
