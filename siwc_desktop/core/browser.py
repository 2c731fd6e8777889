"""Opens the system browser."""

import threading
import webbrowser


def open_in_browser(url: str) -> None:
    # Some browsers return only when they are closed.
    threading.Thread(target=webbrowser.open, args=(url,), name="browser", daemon=True).start()
