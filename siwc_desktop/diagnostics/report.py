"""The findings as text that is safe to post.

No check puts a token, a password or an account's name into a finding. Errors do name files and proxies,
so those are taken out here.
"""

import getpass
import platform
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from siwc_desktop import APP_NAME, __version__
from siwc_desktop.core.home import Home
from siwc_desktop.core.network.proxies import is_loopback
from siwc_desktop.diagnostics.doctor import Check
from siwc_desktop.diagnostics.findings import Finding

# ASCII matching keeps a word's edges where they are in Chinese, which sets no spaces around it.
_FLAGS = re.ASCII | re.IGNORECASE
_CREDENTIALS = re.compile(r"(?<=://)\S*@")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)*\.[a-z]{2,}", _FLAGS)
# A name may hold spaces only if a separator shows where it ends.
_USER_FOLDER = re.compile(r"([\\/](?:home|Users)[\\/]+)(?:[^\\/\n:]{1,64}(?=[\\/])|[^\s\\/]+)", _FLAGS)
# host:port, but not file:line.
_ADDRESS = re.compile(r"(?:(?<=://)|(?<![\w./\\:-]))(\[[0-9a-f:.]+\]|\w[\w.-]*):(\d{1,5})\b", _FLAGS)


def anonymous(text: str, home: Home) -> str:
    for folder, name in ((home.root, "<data folder>"), (Path.home(), "~")):
        if folder.parent != folder:
            text = re.sub(rf"{re.escape(str(folder))}(?![\w-])", name, text, flags=_FLAGS)
    text = _USER_FOLDER.sub(r"\1<user>", text)
    with suppress(OSError, KeyError, ImportError):  # Some accounts have no name.
        in_a_path = rf"([\\/][^\s\\/]*?)(?<![a-z]){re.escape(getpass.getuser())}(?![a-z>])"
        text = re.sub(in_a_path, r"\1<user>", text, flags=_FLAGS)
    text = _EMAIL.sub("<e-mail>", _CREDENTIALS.sub("", text))
    return _ADDRESS.sub(_without_host, text)


def _without_host(match: re.Match[str]) -> str:
    host = match[1].strip("[]")
    is_time = host.isdecimal()
    return match[0] if is_time or is_loopback(host) else f"<proxy>:{match[2]}"


def for_posting(findings: Mapping[Check, Finding], home: Home) -> dict[Check, Finding]:
    return {
        check: replace(each, message=anonymous(each.message, home), next_step=anonymous(each.next_step, home))
        for check, each in findings.items()
    }


def write_report(findings: Mapping[Check, Finding], home: Home) -> str:
    system = f"{platform.system()} {platform.release()} {platform.machine()}"
    sandbox = ", sandbox" if home.sandbox_url else ""
    lines = [f"{APP_NAME} {__version__}, {system}, Python {platform.python_version()}{sandbox}", ""]
    lines += [finding.as_text(check.label) for check, finding in for_posting(findings, home).items()]
    return "\n".join(lines)
