"""The signals by which a user or the system asks a process to leave."""

import signal

#: Each must wait for a token rotation in flight. A closing terminal sends one of the last two.
STOP_SIGNALS = tuple(
    signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
)
