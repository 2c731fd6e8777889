"""Notifications on Linux, through the desktop's D-Bus service. They need no tray."""

import asyncio
import html
from contextlib import suppress

from jeepney import (  # type: ignore[import-untyped]
    DBusAddress,
    DBusErrorResponse,
    HeaderFields,
    MatchRule,
    message_bus,
    new_method_call,
)
from jeepney.io.asyncio import open_dbus_router  # type: ignore[import-untyped]
from jeepney.io.common import RouterClosed  # type: ignore[import-untyped]
from jeepney.wrappers import unwrap_msg  # type: ignore[import-untyped]

from siwc_desktop import APP_NAME, RESOURCES
from siwc_desktop.base.i18n import tr

_NAME = "org.freedesktop.Notifications"
_SERVICE = DBusAddress("/org/freedesktop/Notifications", _NAME, _NAME)
_DEFAULT_TIMEOUT = -1
#: jeepney's errors for a session with no bus or no such service, and for a bus that goes away.
_UNAVAILABLE = (OSError, EOFError, KeyError, ValueError, RuntimeError, DBusErrorResponse, RouterClosed)


async def notify(title: str, text: str) -> bool:
    """Show a notification until it is closed, and return whether the user clicked it."""
    icon, hints = (RESOURCES / "icons" / "app.svg").as_uri(), {"desktop-entry": ("s", "siwc-desktop")}
    body = html.escape(text, quote=False)  # Most desktops read it as markup.
    arguments = (APP_NAME, 0, icon, title, body, ["default", tr("Open")], hints, _DEFAULT_TIMEOUT)
    signals = MatchRule(type="signal", interface=_NAME, path=_SERVICE.object_path)
    with suppress(*_UNAVAILABLE):
        # The connection stays open, because GNOME removes an app's notifications when it leaves the bus.
        async with open_dbus_router() as bus:
            with bus.filter(signals, queue=asyncio.Queue()) as received:
                await bus.send_and_get_reply(message_bus.AddMatch(signals))
                call = new_method_call(_SERVICE, "Notify", "susssasa{sv}i", arguments)
                number = unwrap_msg(await bus.send_and_get_reply(call))
                while True:
                    signal = await received.get()
                    name = signal.header.fields[HeaderFields.member]
                    if signal.body[:1] == number and name in ("ActionInvoked", "NotificationClosed"):
                        return bool(name == "ActionInvoked")
    return False
