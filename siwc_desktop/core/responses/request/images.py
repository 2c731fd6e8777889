"""Images go inline, from bytes that DSH's attachment service supplied. No path or URL is ever followed."""

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.core.responses.request.conversation import ImageBlock

#: For all the images of one request, as base64.
MAX_IMAGE_BYTES = 20 << 20
_MEDIA_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")


class OffloadRequiredError(SiwcError):
    """DSH answers this by replacing its `count` oldest images with text, and sending again."""

    def __init__(self, count: int) -> None:
        super().__init__(Code.IMAGE_OFFLOAD_REQUIRED, limit=MAX_IMAGE_BYTES >> 20)
        self.count = count


def placeholder(block: ImageBlock) -> str:
    name = block.attachment.name or block.attachment.attachment_id
    return f"[The image {name} was left out to keep the request within its limits.]"


def base64_of(block: ImageBlock) -> str:
    """Empty if DSH could not supply the image in a form that the service takes."""
    return block.data or "" if block.media_type in _MEDIA_TYPES else ""


def check_images(sizes: list[int], *, accepted: bool) -> None:
    """`sizes` are those of a request's images, oldest first."""
    if sizes and not accepted:
        raise SiwcError(Code.UNSUPPORTED_IMAGE_INPUT)
    if not all(sizes):
        raise SiwcError(Code.IMAGE_UNAVAILABLE)
    if sum(sizes) <= MAX_IMAGE_BYTES:
        return
    # Down to half, because each time that images go, the service's cache is lost.
    excess, count = sum(sizes) - max(MAX_IMAGE_BYTES // 2, min(sizes[-1], MAX_IMAGE_BYTES)), 0
    while excess > 0:
        excess -= sizes[count]
        count += 1
    raise OffloadRequiredError(count)
