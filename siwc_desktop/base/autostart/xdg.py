"""Linux: a desktop entry, as in https://specifications.freedesktop.org/autostart-spec/latest/."""

import os
import re
from pathlib import Path

from siwc_desktop import APP_NAME
from siwc_desktop.base.autostart.entry import EntryFile
from siwc_desktop.base.files import normalized_text, write_atomically

#: A program's path may not hold "=", and GLib looks for the program before it reads "%%" as "%".
_THROUGH_SHELL = ["/bin/sh", "-c", 'exec "$0" "$@"']
_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')


class DesktopEntry(EntryFile):
    def __init__(self, name: str) -> None:
        config = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        folder = config if config.is_absolute() else Path.home() / ".config"
        super().__init__(folder / "autostart" / f"{name}.desktop")

    def read(self) -> list[str]:
        line = self._values().get("Exec", "").replace("\\\\", "\\").replace("%%", "%")
        command = [bare or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in _WORD.findall(line)]
        return command[len(_THROUGH_SHELL) :] if command[: len(_THROUGH_SHELL)] == _THROUGH_SHELL else command

    def is_enabled(self) -> bool:
        values = self._values()
        return values.get("Hidden") != "true" and values.get("X-GNOME-Autostart-enabled") != "false"

    def write(self, command: list[str]) -> None:
        words = [*_THROUGH_SHELL, *command] if re.search("[%=]", command[0]) else command
        lines = (
            "[Desktop Entry]",
            "Type=Application",
            f"Name={APP_NAME}",
            f"Exec={' '.join(map(_quoted, words))}",
            "Icon=siwc-desktop",
            "Terminal=false",
        )
        write_atomically(self.path, "".join(f"{line}\n" for line in lines).encode(), 0o644)

    def _values(self) -> dict[str, str]:
        group = normalized_text(self._bytes()).partition("[Desktop Entry]")[2].partition("\n[")[0]
        pairs = (line.partition("=") for line in group.split("\n"))
        return {key.strip(): value.strip() for key, _, value in pairs}


def _quoted(word: str) -> str:
    """Exec is unescaped twice: as a string, then as a quoted argument."""
    if re.fullmatch(r"[\w./-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", word)
    return f'"{escaped}"'.replace("\\", "\\\\").replace("%", "%%")
