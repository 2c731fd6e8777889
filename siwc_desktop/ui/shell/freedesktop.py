"""Notifications on Linux, through the desktop's D-Bus service. They need no tray.

jeepney's own asyncio client is not used, because it can fail when it is cancelled during a call.
"""

import asyncio
import html
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing, closing, suppress
from typing import Any

import jeepney  # type: ignore[import-untyped]
from jeepney import auth, bus

from siwc_desktop import APP_NAME, RESOURCES
from siwc_desktop.base.i18n import tr

assert sys.platform != "win32"  # Tells the type checker that Unix sockets exist.

_NAME = "org.freedesktop.Notifications"
_SERVICE = jeepney.DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)
_DEFAULT_TIMEOUT = -1
#: For a bus that is gone, and for an address that is unset, malformed or of another kind.
_NO_BUS = (OSError, EOFError, KeyError, ValueError, RuntimeError)


async def notify(title: str, text: str) -> bool:
    """Show a notification until it is closed, and return whether the user clicked it."""
    icon, hints = (RESOURCES / "icons" / "app.svg").as_uri(), {"desktop-entry": ("s", "siwc-desktop")}
    body = html.escape(text, quote=False)  # Most desktops read it as markup.
    arguments = (APP_NAME, 0, icon, title, body, ["default", tr("Open")], hints, _DEFAULT_TIMEOUT)
    calls = (
        jeepney.message_bus.Hello(),
        jeepney.message_bus.AddMatch(jeepney.MatchRule(type="signal", interface=_NAME)),
        jeepney.new_method_call(_SERVICE, "Notify", "susssasa{sv}i", arguments),
    )
    number = None
    with suppress(*_NO_BUS):
        # The connection stays open, because GNOME removes an app's notifications when it leaves the bus.
        async with aclosing(_exchange(*calls)) as messages:
            async for message in messages:
                name = message.header.fields.get(jeepney.HeaderFields.member)
                if message.header.message_type is jeepney.MessageType.error:
                    break
                if message.header.fields.get(jeepney.HeaderFields.reply_serial) == len(calls):
                    number = message.body
                elif message.body[:1] == number and name in ("ActionInvoked", "NotificationClosed"):
                    return bool(name == "ActionInvoked")
    return False


async def _exchange(*calls: Any) -> AsyncGenerator[Any, None]:
    """Send the calls on the session bus, numbered from 1, and yield every message that comes."""
    reader, writer = await asyncio.open_unix_connection(bus.get_bus("SESSION"))
    with closing(writer):
        login = auth.Authenticator()
        for line in login:
            writer.write(line)
            login.feed(await reader.readuntil(b"\r\n"))
        writer.write(auth.BEGIN + b"".join(call.serialise(serial) for serial, call in enumerate(calls, 1)))
        parser = jeepney.Parser()
        while data := await reader.read(4096):
            for message in parser.feed(data):
                yield message
