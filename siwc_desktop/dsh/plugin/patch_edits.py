"""The lines of a user's patch file that choose our models. We show them, and never edit that file."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from siwc_desktop.base.i18n import tr
from siwc_desktop.base.yaml import Node
from siwc_desktop.dsh.contract import PROVIDER_ID
from siwc_desktop.dsh.host.config_rows import descendants, items
from siwc_desktop.dsh.host.patch_files import PatchFile

#: Each key that names a provider, with those that mean nothing without it.
_CHOICES = {"provider": ("model", "reasoningEffort"), "summarizationProvider": ("summarizationModel",)}
_MAX_LINE_LENGTH = 200


class PatchEdit(NamedTuple):
    path: Path
    #: The lines to remove, each with its number.
    lines: tuple[tuple[int, str], ...]
    #: They hold more than the choice, so they cannot be deleted.
    mixed: bool
    #: They are the file's only entries, and DSH does not start on an empty file.
    empties: bool

    @property
    def instruction(self) -> str:
        if self.mixed:
            return tr("In {path}, choose another provider in these lines:", path=self.path)
        if self.empties:
            return tr("In {path}, replace these lines with []:", path=self.path)
        return tr("In {path}, remove these lines:", path=self.path)

    @property
    def listing(self) -> str:
        width = len(str(self.lines[-1][0]))
        return "\n".join(f"{number:>{width}}  {text[:_MAX_LINE_LENGTH]}" for number, text in self.lines)


def edits_to_leave(file: PatchFile, saved: Node | None = None) -> list[PatchEdit]:
    """`saved` is the row that DSH wrote, which is changed in DSH."""
    entries, text = [entry for entry in items(file.root) if entry is not saved], file.text.split("\n")
    whole = [] if file.root.flow else list(filter(_is_only_our_choice, entries))
    remove, change = set[int](), set[int]()
    for entry in entries:
        if any(entry is each for each in whole):
            remove.update(_lines(entry, text))
            continue
        for mapping, keys in _choices(entry):
            lines = {mapping.value[key].line for key in keys}
            # Without them the mapping would be empty, or would lose the dash that is on its first line.
            removable = not mapping.flow and len(keys) < len(mapping.value) and mapping.line not in lines
            (remove if removable else change).update(lines)
    empties = len(whole) == len(items(file.root))
    return [
        PatchEdit(file.path, tuple((n, text[n - 1]) for n in sorted(lines)), mixed, empties)
        for lines, mixed in ((remove, False), (change, True))
        if lines
    ]


def _is_only_our_choice(entry: Node) -> bool:
    """As DSH writes it when a model is chosen."""
    config = entry.get("config")
    return (
        config is not None
        and config.text("provider") == PROVIDER_ID
        and set(entry.value) <= {"id", "name", "config"}
        and set(config.value) <= {"provider", *_CHOICES["provider"]}
    )


def _choices(entry: Node) -> Iterator[tuple[Node, list[str]]]:
    for node in descendants(entry):
        for key, others in _CHOICES.items():
            if node.text(key) == PROVIDER_ID:
                yield node, [each for each in (key, *others) if each in node.value]


def _lines(entry: Node, text: list[str]) -> range:
    """From the entry's dash to the last line that is indented under it."""
    first = entry.line
    while first > 1 and not text[first - 1].lstrip().startswith("-"):
        first -= 1
    last, margin = first, text[first - 1].find("-") + 1
    for number, line in enumerate(text[first:], first + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if line[:margin].strip():
                break
            last = number
    return range(first, last + 1)
