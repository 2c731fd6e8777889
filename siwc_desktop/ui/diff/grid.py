"""Where everything is in the viewport. Painting and the pointer share these measures."""

from dataclasses import dataclass

from siwc_desktop.base.diff import Side

#: The gutter ends with this many cells for the plus or minus sign.
SIGN_CELLS = 3


@dataclass(frozen=True)
class Grid:
    width: int
    height: int
    cell: float
    row_height: int
    #: The width of one column of line numbers.
    numbers: int
    unified: bool
    scroll_x: int
    scroll_y: int

    @property
    def header(self) -> int:
        return self.row_height + 12

    @property
    def body_height(self) -> int:
        return max(self.row_height, self.height - self.header)

    @property
    def gutter(self) -> int:
        return self.numbers * (2 if self.unified else 1) + round(SIGN_CELLS * self.cell)

    @property
    def pane_width(self) -> int:
        return self.width if self.unified else self.width // 2

    @property
    def text_width(self) -> int:
        return max(1, self.pane_width - self.gutter)

    def left(self, pane: Side) -> int:
        return 0 if self.unified else pane * self.pane_width

    def pane_at(self, x: float) -> Side:
        return Side.NEW if x >= self.left(Side.NEW) or self.unified else Side.OLD

    def x(self, pane: Side, column: float) -> float:
        return self.left(pane) + self.gutter + column * self.cell - self.scroll_x

    def column_at(self, pane: Side, x: float) -> float:
        return (x - self.x(pane, 0)) / self.cell

    def y(self, slot: int) -> int:
        return self.header + slot * self.row_height - self.scroll_y

    def slot_at(self, y: float) -> int:
        return int(y - self.y(0)) // self.row_height

    def slots_in_view(self, count: int) -> range:
        return range(self.slot_at(self.header), min(count, self.slot_at(self.height) + 1))
