"""Windows: a value of the user's Run key. The uninstaller knows these keys and the value's form too."""

import re
import sys
import winreg
from contextlib import suppress
from pathlib import Path

from siwc_desktop.base.autostart.entry import unusable
from siwc_desktop.base.files import unreadable, writing

assert sys.platform == "win32"  # Tells the type checker that the registry exists.

_RUN = r"Software\Microsoft\Windows\CurrentVersion\Run"
#: Where Settings and Task Manager note an entry that the user switched off: its first byte is odd.
_APPROVED = r"Software\Microsoft\Windows\CurrentVersion\Explorer\StartupApproved\Run"
#: https://learn.microsoft.com/windows/win32/setupapi/run-and-runonce-registry-keys
_MAX_LENGTH = 260


class RunValue:
    def __init__(self, name: str) -> None:
        self._name = name
        self.location = rf"HKEY_CURRENT_USER\{_RUN}\{name}"

    def read(self) -> list[str]:
        line = self._value(_RUN)
        words = re.findall(r'"([^"]*)"|(\S+)', line) if isinstance(line, str) else []
        return [bare or re.sub(r"(\\+)\1$", r"\1", quoted) for quoted, bare in words]

    def is_enabled(self) -> bool:
        mark = self._value(_APPROVED)
        return not (isinstance(mark, bytes) and mark and mark[0] % 2)

    def write(self, command: list[str]) -> None:
        # python.exe would open a console window.
        program = re.sub(r"(?i)(?<=\\python)(?=\.exe$)", "w", command[0])
        line = " ".join(map(_quoted, [program, *command[1:]]))
        # Nothing escapes a %NAME% that is a variable's.
        if len(line) > _MAX_LENGTH or winreg.ExpandEnvironmentStrings(line) != line:
            raise unusable()
        with writing(Path(self.location)), winreg.CreateKey(winreg.HKEY_CURRENT_USER, _RUN) as key:
            winreg.SetValueEx(key, self._name, 0, winreg.REG_SZ, line)
        self._delete(_APPROVED)

    def delete(self) -> None:
        self._delete(_RUN)
        self._delete(_APPROVED)

    def _value(self, path: str) -> object:
        try:
            with winreg.OpenKey(winreg.HKEY_CURRENT_USER, path) as key:
                return winreg.QueryValueEx(key, self._name)[0]
        except FileNotFoundError:
            return None
        except OSError as error:
            raise unreadable(Path(self.location), error) from None

    def _delete(self, path: str) -> None:
        with (
            writing(Path(self.location)),
            suppress(FileNotFoundError),
            winreg.OpenKey(winreg.HKEY_CURRENT_USER, path, 0, winreg.KEY_SET_VALUE) as key,
        ):
            winreg.DeleteValue(key, self._name)


def _quoted(word: str) -> str:
    """A path holds no quote, but a drive's root ends in a backslash, which would escape the closing one."""
    return word if re.fullmatch(r"[\w.-]+", word) else '"' + re.sub(r"\\+$", r"\g<0>\g<0>", word) + '"'
