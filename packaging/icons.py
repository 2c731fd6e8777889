"""Each system's icon files, drawn from the one SVG."""

import struct
from pathlib import Path

from PySide6.QtCore import QBuffer, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from siwc_desktop import RESOURCES

ARTWORK = RESOURCES / "icons" / "app.svg"

_ICO_SIZES = (16, 20, 24, 32, 40, 48, 64, 256)
_ICNS_SIZES = {
    b"ic11": 32,
    b"ic12": 64,
    b"ic07": 128,
    b"ic08": 256,
    b"ic13": 256,
    b"ic09": 512,
    b"ic10": 1024,
}
_HICOLOR_SIZES = (16, 24, 32, 48, 64, 128, 256)
# The Dock expects more room around a tile than the artwork leaves.
_MACOS_MARGIN = 0.055


def png(size: int, margin: float = 0) -> bytes:
    image = QImage(size, size, QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    inset = size * margin
    with QPainter(image) as painter:
        QSvgRenderer(str(ARTWORK)).render(
            painter, image.rect().toRectF().adjusted(inset, inset, -inset, -inset)
        )
    buffer = QBuffer()
    image.save(buffer, "PNG")
    return bytes(buffer.data().data())


def write_ico(path: Path) -> Path:
    images = {size: png(size) for size in _ICO_SIZES}
    directory, offset = struct.pack("<3H", 0, 1, len(images)), 6 + 16 * len(images)
    for size, image in images.items():
        directory += struct.pack("<4B2H2I", size % 256, size % 256, 0, 0, 1, 32, len(image), offset)
        offset += len(image)
    path.write_bytes(directory + b"".join(images.values()))
    return path


def write_icns(path: Path) -> Path:
    def element(kind: bytes, content: bytes) -> bytes:
        return kind + struct.pack(">I", 8 + len(content)) + content

    images = (element(kind, png(size, _MACOS_MARGIN)) for kind, size in _ICNS_SIZES.items())
    path.write_bytes(element(b"icns", b"".join(images)))
    return path


def write_hicolor(theme: Path) -> None:
    files = {f"{size}x{size}/apps/siwc-desktop.png": png(size) for size in _HICOLOR_SIZES}
    for name, content in {**files, "scalable/apps/siwc-desktop.svg": ARTWORK.read_bytes()}.items():
        (theme / name).parent.mkdir(parents=True, exist_ok=True)
        (theme / name).write_bytes(content)
