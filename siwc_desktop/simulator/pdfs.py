"""Inline files: what the service takes, and what they cost."""

import binascii
import re
from typing import Any

from siwc_desktop.simulator.wire import Json, RefusedError, error_body

MAX_FILE_BYTES = 50_000_000
#: The service reads each page as text and as an image.
PAGE_TOKENS = 1500
_PREFIX = "data:application/pdf;base64,"
_PAGE = re.compile(rb"/Type\s*/Page\b")


def _refused(code: str, message: str, param: str) -> RefusedError:
    return RefusedError(400, error_body(code, message, param))


def check_file(part: Json, where: str) -> int:
    """The size of an acceptable `input_file`. The Files API is closed to a plan, so no ID is taken."""
    if unknown := part.keys() - {"type", "filename", "file_data"}:
        param = f"{where}.{min(unknown)}"
        raise _refused("unknown_parameter", f"Unknown parameter: '{param}'.", param)
    for field in ("filename", "file_data"):
        if not (isinstance(part.get(field), str) and part[field]):
            message = f"Missing required parameter: '{where}.{field}'."
            raise _refused("missing_required_parameter", message, f"{where}.{field}")
    data = content_of(part)
    if not data:
        raise _refused("invalid_value", "Expected a base64-encoded data URL of a PDF.", f"{where}.file_data")
    if not part["filename"].endswith(".pdf"):
        raise _refused("unsupported_file", "The file type you uploaded is not supported.", "input")
    whole = b"%PDF-" in data[:1024] and b"%%EOF" in data[-1024:] and _PAGE.search(data)
    if not whole or b"/Encrypt" in data:
        raise _refused("invalid_file", "The file you uploaded is badly formatted or corrupted.", "input")
    return len(data)


def content_of(part: Json) -> bytes:
    """Empty unless the part holds a well-formed data URL."""
    url: Any = part["file_data"]
    try:
        return binascii.a2b_base64(url[len(_PREFIX) :], strict_mode=True) if url.startswith(_PREFIX) else b""
    except ValueError:
        return b""


def file_tokens(part: Json) -> int:
    return PAGE_TOKENS * len(_PAGE.findall(content_of(part)))
