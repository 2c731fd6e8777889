"""A private D-Bus session with a notification service on it, which records what it is asked to show."""

import asyncio
import subprocess
import tempfile
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

NAME = "org.freedesktop.Notifications"

# With no service folders, the bus cannot start a notification daemon that this machine has.
_CONFIG = """<busconfig>
  <type>session</type><listen>unix:dir={folder}</listen>
  <policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy>
</busconfig>"""


class Shown(NamedTuple):
    app: str
    replaces: int
    icon: str
    title: str
    text: str
    actions: list
    hints: dict
    timeout: int


class NotificationService:
    def __init__(self, connection):
        self._connection = connection
        self.shown = []

    async def serve(self):
        from jeepney import HeaderFields, new_method_return

        while message := await self._connection.receive():
            fields = message.header.fields
            if fields.get(HeaderFields.member) == "Notify":
                assert fields[HeaderFields.signature] == "susssasa{sv}i"
                await self._connection.send(new_method_return(message, "u", (len(self.shown) + 1,)))
                self.shown.append(Shown(*message.body))

    async def click(self, index):
        from jeepney import DBusAddress, new_signal

        source = DBusAddress("/org/freedesktop/Notifications", interface=NAME)
        await self._connection.send(new_signal(source, "ActionInvoked", "us", (index + 1, "default")))


@asynccontextmanager
async def private_bus(monkeypatch):
    with tempfile.TemporaryDirectory(prefix="bus") as folder:  # The socket needs a short path.
        (config := Path(folder, "bus.conf")).write_text(_CONFIG.format(folder=folder))
        command = ["dbus-daemon", "--nofork", "--print-address", f"--config-file={config}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as bus:
            try:
                monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus.stdout.readline().strip())
                yield bus
            finally:
                bus.kill()


@asynccontextmanager
async def notification_service(monkeypatch):
    from jeepney import HeaderFields, message_bus
    from jeepney.io.asyncio import open_dbus_connection

    async with private_bus(monkeypatch), await open_dbus_connection() as connection:
        await connection.send(message_bus.RequestName(NAME))
        while HeaderFields.reply_serial not in (await connection.receive()).header.fields:
            pass
        service = NotificationService(connection)
        serving = asyncio.ensure_future(service.serve())
        try:
            yield service
        finally:
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving
