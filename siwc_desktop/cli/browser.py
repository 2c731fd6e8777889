"""Opens a link, if this computer has a browser that the user can see and sign in with."""

import getpass
import os
import socket
import sys
import threading
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePath
from urllib.parse import parse_qs, urlsplit

# These would take over the terminal, and cannot run ChatGPT's page.
_TEXT_BROWSERS = ("www-browser", "links", "links2", "elinks", "lynx", "w3m")


def has_display(environ: Mapping[str, str] = os.environ, platform: str = sys.platform) -> bool:
    if platform in ("win32", "darwin"):
        return not environ.get("SSH_CONNECTION")
    return bool(environ.get("DISPLAY") or environ.get("WAYLAND_DISPLAY"))


def open_in_browser(url: str) -> None:
    def start() -> None:
        with suppress(webbrowser.Error):
            browser = webbrowser.get()
            if PurePath(browser.name).name.partition(" ")[0] not in _TEXT_BROWSERS:
                browser.open(url)

    # VS Code and WSL set BROWSER to a program that opens the link on the user's own screen.
    if has_display() or os.environ.get("BROWSER"):
        # Some browsers return only when they are closed.
        threading.Thread(target=start, name="browser", daemon=True).start()


def forwarding_command(url: str) -> str:
    """What lets a browser on another computer reach the listener of the sign-in at `url`."""
    port = urlsplit(parse_qs(urlsplit(url).query)["redirect_uri"][0]).port
    user = "USER"
    with suppress(KeyError, OSError):  # A container's user may have no name.
        user = getpass.getuser()
    match os.environ.get("SSH_CONNECTION", "").split():
        case [_, _, host, ssh_port]:
            target = f"{user}@{host}" if ssh_port == "22" else f"-p {ssh_port} {user}@{host}"
        case _:
            target = f"{user}@{socket.gethostname()}"
    return f"ssh -L {port}:127.0.0.1:{port} {target}"
