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

from siwc_desktop import __version__
from siwc_desktop.core.findings import Finding
from siwc_desktop.core.home import Home
from siwc_desktop.core.names import APP_NAME
from siwc_desktop.core.network.proxies import is_loopback
from siwc_desktop.dsh.doctor.checks import Check

_CREDENTIALS = re.compile(r"(?<=://)\S*@")
_EMAIL = re.compile(r"[\w.+-]+@[\w-]+(\.[\w-]+)*\.[^\W\d]{2,}")
# A name may hold spaces only if a separator shows where it ends.
_USER_FOLDER = re.compile(r"([\\/](?:home|Users)[\\/]+)(?:[^\\/\n:]{1,64}(?=[\\/])|[^\s\\/]+)", re.IGNORECASE)
_ADDRESS = re.compile(
    r"(?:(?<=://)|(?<![\w./\\:-]))(\[[0-9a-f:.]+\]|[\w-]*[.\w][\w.-]*):(\d{1,5})\b", re.IGNORECASE
)


def anonymous(text: str, home: Home) -> str:
    for folder, name in ((home.root, "<data folder>"), (Path.home(), "~")):
        if folder.parent != folder:
            text = re.sub(rf"{re.escape(str(folder))}(?![\w-])", name, text, flags=re.IGNORECASE)
    text = _USER_FOLDER.sub(r"\1<user>", text)
    with suppress(OSError, KeyError, ImportError):
        text = re.sub(
            rf"([\\/][^\s\\/]*?)\b{re.escape(getpass.getuser())}\b", r"\1<user>", text, flags=re.IGNORECASE
        )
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
