"""Rows that outlive a redraw."""

from collections.abc import Callable, Hashable, Sequence
from typing import Generic, TypeVar

from PySide6.QtWidgets import QBoxLayout, QWidget

from siwc_desktop.ui.kit.focus import relay

W = TypeVar("W", bound=QWidget)


class KeyedRows(Generic[W]):
    """One widget for each key, at the start of `layout`."""

    def __init__(self, layout: QBoxLayout, make: Callable[[], W]) -> None:
        self._layout, self._make = layout, make
        self.rows: dict[Hashable, W] = {}

    def keep(self, keys: Sequence[Hashable]) -> list[W]:
        """The rows of these keys, in this order. Any other row is deleted."""
        before = self.rows
        self.rows = {key: before.pop(key, None) or self._make() for key in keys}
        for row in before.values():
            relay.release(row)
            self._layout.removeWidget(row)
            row.hide()
            row.deleteLater()
        for index, row in enumerate(self.rows.values()):
            if self._layout.indexOf(row) != index:
                self._layout.removeWidget(row)
                self._layout.insertWidget(index, row)
                row.show()
        return list(self.rows.values())
