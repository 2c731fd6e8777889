"""Images go inline, from bytes that DSH's attachment service supplied. No path or URL is ever followed."""

from siwc_desktop.base.codes import Code
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.base.i18n import tr
from siwc_desktop.core.responses import wire
from siwc_desktop.core.responses.conversation import ImageBlock

#: For all the images of one request, as base64.
MAX_IMAGE_BYTES = 20 << 20
_MEDIA_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")


class OffloadRequiredError(SiwcError):
    """DSH answers this by replacing its `count` oldest images with text, and sending again."""

    def __init__(self, count: int) -> None:
        super().__init__(
            Code.IMAGE_OFFLOAD_REQUIRED,
            tr("The conversation's images add up to more than {limit} MiB.", limit=MAX_IMAGE_BYTES >> 20),
            tr("Attach fewer or smaller images, or start a new session."),
        )
        self.count = count


class Images:
    """The images of one request, oldest first."""

    def __init__(self, *, accepted: bool) -> None:
        self._accepted = accepted
        self.sizes: list[int] = []

    def count(self, sizes: list[int]) -> None:
        if sizes and not self._accepted:
            raise SiwcError(
                Code.UNSUPPORTED_IMAGE_INPUT,
                tr("This model does not take images."),
                tr("Choose a model that lists images among its inputs."),
            )
        self.sizes += sizes

    def part(self, block: ImageBlock) -> wire.InputPart:
        if block.offloaded:
            name = block.attachment.name or block.attachment.attachment_id
            return wire.InputText(f"[The image {name} was left out to keep the request within its limits.]")
        self.count([len(block.data or "")])
        if not block.data or block.media_type not in _MEDIA_TYPES:
            raise SiwcError(
                Code.IMAGE_UNAVAILABLE,
                tr("DSH supplied no PNG, JPEG, WebP or GIF data for an attached image."),
                tr("Attach the image again in a new session."),
            )
        return wire.InputImage(f"data:{block.media_type};base64,{block.data}", "auto")

    def check_total(self) -> None:
        excess, count = sum(self.sizes) - MAX_IMAGE_BYTES, 0
        while excess > 0:
            excess -= self.sizes[count]
            count += 1
        if count:
            raise OffloadRequiredError(count)
