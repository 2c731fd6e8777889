"""Text for people: what a server, a file or a user wrote, made safe to show, and a moment in time."""

import re
import time

# Control characters, except the tab and the line feed, and the characters that reorder text.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """Spell out each character that could drive a terminal or reorder the text around it."""
    return _HIDDEN.sub(lambda match: ascii(match[0])[1:-1], text)


def printable(text: str, limit: int) -> str:
    """A name as one harmless line, cut after `limit` characters."""
    line = " ".join(escape_controls(text[:limit]).split())
    return f"{line}…" if len(text) > limit else line


def escape_json_controls(document: str) -> str:
    """The same JSON, with those characters as escapes."""
    return _HIDDEN.sub(lambda match: f"\\u{ord(match[0]):04x}", document)


def local_time(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
