"""A real Secret Service of the test's own: gnome-keyring under dbus-run-session."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager

import pytest

from siwc_desktop.core.accounts.keyring import KEYRING_SERVICE
from tests.support.waiting import until_blocking

_SESSION = """
printf pw | gnome-keyring-daemon --foreground --unlock --components=secrets >/dev/null &
echo "$DBUS_SESSION_BUS_ADDRESS"
read -r _
kill $!
"""


class SecretService:
    def __init__(self, address):
        self.address = address
        self.env = {"DBUS_SESSION_BUS_ADDRESS": address}

    def keys(self):
        """Our entries, by name."""
        with self._collection() as collection:
            items = collection.search_items({"service": KEYRING_SERVICE})
            return {item.get_attributes()["username"]: item.get_secret() for item in items}

    def lose_keys(self):
        with self._collection() as collection:
            for item in collection.search_items({"service": KEYRING_SERVICE}):
                item.delete()

    def lock(self):
        with self._collection() as collection:
            collection.lock()

    def unlock(self):
        """As the user would at the prompt, which no test can answer."""
        from jeepney import DBusAddress, new_method_call
        from secretstorage.util import format_secret, open_session

        interface = "org.gnome.keyring.InternalUnsupportedGuiltRiddenInterface"
        service = DBusAddress("/org/freedesktop/secrets", "org.freedesktop.secrets", interface)
        with self._bus() as bus:
            arguments = (
                "/org/freedesktop/secrets/collection/login",
                format_secret(open_session(bus), b"pw", "text/plain"),
            )
            bus.send_and_get_reply(
                new_method_call(service, "UnlockWithMasterPassword", "o(oayays)", arguments)
            )

    def daemon_pid(self):
        from jeepney import message_bus

        with self._bus() as bus:
            return bus.send_and_get_reply(
                message_bus.GetConnectionUnixProcessID("org.freedesktop.secrets")
            ).body[0]

    def is_up(self):
        from jeepney import message_bus

        # Asking the service itself too early would make the bus start a second, locked one.
        with self._bus() as bus:
            return bus.send_and_get_reply(message_bus.NameHasOwner("org.freedesktop.secrets")).body[0]

    def _bus(self):
        from jeepney.io.blocking import open_dbus_connection

        return closing(open_dbus_connection(self.address))

    @contextmanager
    def _collection(self):
        import secretstorage

        with self._bus() as bus:
            yield secretstorage.Collection(bus)


@contextmanager
def running_secret_service():
    # The sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ring", ignore_cleanup_errors=True) as folder:
        env = {"PATH": os.environ["PATH"], "HOME": folder, "XDG_DATA_HOME": folder, "XDG_RUNTIME_DIR": folder}
        with subprocess.Popen(
            ["dbus-run-session", "--", "sh", "-c", _SESSION],
            env=env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            start_new_session=True,
        ) as session:
            try:
                service = SecretService(session.stdout.readline().strip())
                until_blocking(service.is_up)
                yield service
            finally:
                os.killpg(session.pid, signal.SIGKILL)


@pytest.fixture
def secret_service(monkeypatch):
    """This process and those that it starts from now on use it as their keyring."""
    if sys.platform != "linux":
        pytest.skip("the Secret Service is Linux's keyring")
    with running_secret_service() as service:
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", service.address)
        yield service
