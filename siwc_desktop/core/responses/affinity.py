"""The opaque value that keeps one conversation on one prompt cache."""

import base64
import hashlib
import json

HEADERS = ("session_id", "session-id", "x-client-request-id")


def affinity(account_id: str, session_id: str | None) -> str | None:
    """`dsh_` and the base64url SHA-256 of JavaScript's `JSON.stringify([account_id, session_id])`."""
    if not session_id:
        return None
    pair = json.dumps([account_id, session_id], ensure_ascii=False, separators=(",", ":"))
    # JavaScript writes a lone surrogate as a lower-case \u escape, and so does this error handler.
    digest = hashlib.sha256(pair.encode(errors="backslashreplace")).digest()
    return "dsh_" + base64.urlsafe_b64encode(digest).rstrip(b"=").decode()
