"""Linux: a desktop entry, as in https://specifications.freedesktop.org/autostart-spec/latest/."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from siwc_desktop import APP_NAME
from siwc_desktop.base.autostart.entry import EntryFile
from siwc_desktop.base.files import normalized_text, write_atomically

#: GLib, systemd and dex each misread some of these in Exec, however they are escaped. A script then holds
#: the command.
_AWKWARD = re.compile(r"""[%$`"'=\\]""")
_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')


class DesktopEntry(EntryFile):
    def __init__(self, name: str) -> None:
        config = Path(os.environ.get("XDG_CONFIG_HOME", ""))
        folder = config if config.is_absolute() else Path.home() / ".config"
        super().__init__(folder / "autostart" / f"{name}.desktop")
        self._script = EntryFile(folder / "autostart" / f".{name}.sh")
        self._through_script = ["/bin/sh", str(self._script.path)]

    def read(self) -> list[str]:
        line = self._values().get("Exec", "").replace("\\\\", "\\").replace("%%", "%")
        command = [bare or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in _WORD.findall(line)]
        if command == self._through_script:
            with suppress(ValueError):  # The shell could not read it either.
                return shlex.split(normalized_text(self._script.content()))[1:]
        return command

    def is_enabled(self) -> bool:
        values = self._values()
        return values.get("Hidden") != "true" and values.get("X-GNOME-Autostart-enabled") != "false"

    def write(self, command: list[str]) -> None:
        words, program = command, command[0].replace("\\", "\\\\")
        if any(map(_AWKWARD.search, command)):
            write_atomically(self._script.path, f"exec {shlex.join(command)}\n".encode())
            words = self._through_script
        lines = (
            "[Desktop Entry]",
            "Type=Application",
            f"Name={APP_NAME}",
            f"TryExec={program}",
            f"Exec={' '.join(map(_quoted, words))}",
            "Icon=siwc-desktop",
            "Terminal=false",
        )
        write_atomically(self.path, "".join(f"{line}\n" for line in lines).encode(), 0o644)

    def delete(self) -> None:
        super().delete()
        self._script.delete()

    def _values(self) -> dict[str, str]:
        group = normalized_text(self.content()).partition("[Desktop Entry]")[2].partition("\n[")[0]
        pairs = (line.partition("=") for line in group.split("\n"))
        return {key.strip(): value.strip() for key, _, value in pairs}


def _quoted(word: str) -> str:
    """Exec is unescaped twice: as a string, then as a quoted argument."""
    if re.fullmatch(r"[\w./-]+", word, re.ASCII):
        return word
    escaped = re.sub(r'["`$\\]', r"\\\g<0>", word)
    return f'"{escaped}"'.replace("\\", "\\\\").replace("%", "%%")
