"""Tells when a call's arguments have begun to run on for ever. The service would stream them until a timeout.

Real arguments repeat themselves too, so each bound is more than a model writes on purpose.
"""

import re

#: The end of the arguments is looked at after each this many bytes.
CHECK_EVERY_BYTES = 1 << 10

_BLANK_BYTES = 4 << 10
_REPEATED_BYTES = 32 << 10
#: A file of equal lines is real work. This many take a model several minutes.
_REPEATED_LINES_BYTES = 128 << 10
_LONGEST_UNIT_BYTES = 256
# The window may begin and end inside an escape.
_BLANKS = re.compile(rb"[ntr]?(?:\s|\\[ntr])*+\\?")


def runs_away(arguments: bytearray) -> bool:
    if len(arguments) >= _BLANK_BYTES and _BLANKS.fullmatch(arguments[-_BLANK_BYTES:]):
        return True
    # In JSON this escape is a line break of the text.
    length = _REPEATED_LINES_BYTES if b"\\n" in arguments[-2 * _LONGEST_UNIT_BYTES :] else _REPEATED_BYTES
    return len(arguments) >= length and _repeats(arguments[-_BLANK_BYTES:]) and _repeats(arguments[-length:])


def _repeats(text: bytearray) -> bool:
    """A text that is one short unit repeated contains its own start again, one unit on."""
    return text.find(text[:-_LONGEST_UNIT_BYTES], 1) > 0
