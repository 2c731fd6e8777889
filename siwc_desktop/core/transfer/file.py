"""The export file: settings.json, with a `format` key and without what only this computer can use.

It is made from `Settings`, so a new setting travels without a change here.
"""

import json
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.files import read_limited, write_atomically
from siwc_desktop.base.i18n import tr
from siwc_desktop.base.places import advice
from siwc_desktop.base.text import printable
from siwc_desktop.core.policy.declarations import SETTINGS, Section
from siwc_desktop.core.settings import Settings

FORMAT = "siwc-desktop-settings"
SUGGESTED_NAME = "siwc-settings.json"
MAX_BYTES = 1 << 20

_MAX_REASON_LENGTH = 200


def export_bytes(settings: Settings) -> bytes:
    document = {"format": FORMAT, **msgspec.to_builtins(with_password_stamp(settings, ""))}
    return msgspec.json.format(msgspec.json.encode(document)) + b"\n"


def export_file(settings: Settings, target: Path, data_folder: Path) -> None:
    if target.resolve().is_relative_to(data_folder.resolve()):
        raise SiwcError(
            Code.STORE_UNWRITABLE,
            tr("{path} is inside the data folder, where it could replace a file of the app.", path=target),
            tr("Choose another folder."),
        )
    write_atomically(target, export_bytes(settings))


def with_password_stamp(settings: Settings, stamp: str) -> Settings:
    return replace(settings, network=replace(settings.network, password_stamp=stamp))


def read_file(path: Path) -> Settings:
    data = read_limited(path, MAX_BYTES)
    if data is None:
        raise _wrong_file(tr("{file} does not exist.", file=path))
    return parse(data, path)


def parse(data: bytes, source: str | Path) -> Settings:
    """Valid settings, from an export or a copy of settings.json. Raises SETTINGS_FILE_INVALID."""
    if len(data) > MAX_BYTES:
        raise _wrong_file(tr("{file} is larger than 1 MiB.", file=source))
    document = _json(data, source)
    _require_our_kind(document, source)
    document.pop("format", None)
    try:
        # Through text, as settings.json is read, so that both accept exactly the same.
        settings = msgspec.json.decode(json.dumps(document), type=Settings)
        return with_password_stamp(settings.with_policy(settings.policy_values), "")
    except (msgspec.DecodeError, RecursionError) as error:
        reason = printable(str(error), _MAX_REASON_LENGTH)
        raise _refused(
            tr("{file} holds a setting that cannot be used: {reason}.", file=source, reason=reason),
            tr("Nothing was imported. Correct the file. If a newer SIWC Desktop wrote it, update this one."),
        ) from None
    except SiwcError as error:
        raise _refused(
            tr("{path} holds an invalid policy.\n{problems}", path=source, problems=error.message),
        ) from None


def _json(data: bytes, source: str | Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise _refused(tr("{file} has the key {key} twice.", file=source, key=printable(key, 60)))
            found[key] = value
        return found

    try:
        # Given bytes, this also takes a BOM, and the UTF-16 that PowerShell's > writes.
        return json.loads(data, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise _wrong_file(tr("{file} is empty.", file=source)) from None
        if FORMAT in error.doc or error.doc.lstrip().startswith("{"):
            message = tr(
                "{file} is not valid JSON at line {line}, column {column}: {reason}.",
                file=source,
                line=error.lineno,
                column=error.colno,
                reason=error.msg,
            )
            raise _refused(message) from None
        raise _wrong_file(tr("{file} is not a JSON file of settings.", file=source)) from None
    except UnicodeDecodeError:
        raise _wrong_file(tr("{file} is not UTF-8 text.", file=source)) from None
    except (ValueError, RecursionError):  # A number with thousands of digits, or endless nesting.
        raise _wrong_file(tr("{file} is not a JSON file of settings.", file=source)) from None


def _require_our_kind(document: Any, source: str | Path) -> None:
    keys = document.keys() if isinstance(document, dict) else set()
    # A copy of settings.json has no mark, but it always has this key, and a policy file never does.
    if not (document["format"] == FORMAT if "format" in keys else "network" in keys):
        raise _other_kind(set(keys), source)
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise _refused(tr("{file} has no valid version.", file=source))
    if version > Settings().version:
        raise _refused(
            tr("{path} has format {version}, from a newer SIWC Desktop.", path=source, version=version),
            tr("Nothing was imported. Update SIWC Desktop."),
        )


def _other_kind(keys: set[str], source: str | Path) -> SiwcError:
    if keys & {*SETTINGS, *Section} and "format" not in keys:
        return _refused(
            tr("{file} holds only a request policy.", file=source),
            advice("Import it {at.IMPORT_POLICY}."),
        )
    if "accounts" in keys:
        return _refused(
            tr("{file} holds accounts, and a sign-in cannot move to another computer.", file=source),
            tr("Sign in again on this computer."),
        )
    return _wrong_file(tr("{file} does not hold SIWC Desktop's settings.", file=source))


def _refused(message: str, next_step: str | None = None) -> SiwcError:
    return SiwcError(Code.SETTINGS_FILE_INVALID, message, next_step)


def _wrong_file(message: str) -> SiwcError:
    step = tr("Nothing was imported. Choose a file from Export settings, or from “siwc settings export”.")
    return _refused(message, step)
