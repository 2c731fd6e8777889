"""Histories and images that compress about as real ones do. Each run makes the same ones."""

import base64
import io
import json
import random
import sysconfig
from collections import defaultdict
from functools import cache
from itertools import pairwise
from pathlib import Path

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageFont

from siwc_desktop import RESOURCES


@cache
def _source():
    """The standard library, whose text does not repeat."""
    root = Path(sysconfig.get_path("stdlib"))
    folders = (
        ".",
        "asyncio",
        "email",
        "http",
        "importlib",
        "logging",
        "multiprocessing",
        "unittest",
        "xml/dom",
    )
    files = [path for folder in folders for path in sorted((root / folder).glob("*.py"))]
    return "".join(path.read_text("utf-8") for path in files).encode("ascii", "ignore").decode()


def code(prompts, size, start=0):
    """`prompts` texts of `size` bytes."""
    assert start + prompts * size <= len(_source())
    return [_source()[at : at + size].strip() for at in range(start, start + prompts * size, size)]


def chinese(prompts, size):
    """The same in Chinese. Characters follow each other as they do in our own texts.

    Those have few words, so half of the characters are picked freely, or zstd would be flattered.
    """
    catalog = json.loads((RESOURCES / "locale" / "zh_CN.json").read_bytes())
    sample = [each for each in json.dumps(catalog, ensure_ascii=False) if each >= "\u3000"]
    followers, chance = defaultdict(list), random.Random(size)
    for first, second in pairwise([*sample, sample[0]]):
        followers[first].append(second)

    def text():
        last = chance.choice(sample)
        return "".join(
            last := chance.choice(followers[last] if chance.random() < 0.5 else sample)
            for _ in range(size // 3)
        )

    return [text() for _ in range(prompts)]


def photos(count):
    """Four megapixels and about 1.5 MB each: as a camera's, more than DSH's adapter sends as it is."""
    return [_block(_scene(random.Random(seed), (2304, 1728)), "jpeg", quality=95) for seed in range(count)]


def screenshots(count):
    """Two panes of small text on a dense screen, light and dark. Every third shows a picture too."""
    font, blocks = ImageFont.load_default(22), []
    lines = iter(_source()[2_000_000:].splitlines())
    for seed in range(count):
        chance, dark = random.Random(seed), seed % 2
        screen = Image.new("RGB", (2560, 1440), "#1e1f24" if dark else "#fafafa")
        inks = ("#d8dae0", "#7fb4f5", "#9bd08a") if dark else ("#202124", "#1550b0", "#a03020")
        draw = ImageDraw.Draw(screen)
        draw.rectangle((0, 0, 2560, 60), "#3c4150")
        for left in (40, 1320):
            for top in range(80, 1410, 28):
                draw.text((left, top), next(lines), chance.choice(inks), font)
        if seed % 3 == 0:
            screen.paste(_scene(chance, (960, 640)), (1500, 700))
        blocks.append(_block(screen, "png"))
    return blocks


def web_pages(count):
    """As a browser tool takes them: text beside a photo, in 1280 by 800 pixels and about 380 KiB."""
    font, blocks = ImageFont.load_default(15), []
    lines = iter(_source()[1_000_000:].splitlines())
    for seed in range(count):
        chance = random.Random(seed)
        screen = Image.new("RGB", (1280, 800), "#fafafa")
        draw = ImageDraw.Draw(screen)
        for top in range(20, 780, 20):
            draw.text((20, top), next(lines), "#202124", font)
        screen.paste(_scene(chance, (560, chance.randint(170, 430))), (700, 40))
        blocks.append(_block(screen, "png"))
    return blocks


def _scene(chance, size):
    """Shapes with edges, under detail at every scale down to a sensor's grain."""

    def noise(mode, scale):
        small = (size[0] // scale + 1, size[1] // scale + 1)
        image = Image.frombytes(mode, small, chance.randbytes(small[0] * small[1] * len(mode)))
        return image.resize(size, Image.Resampling.BICUBIC)

    scene = noise("RGB", 400)
    draw = ImageDraw.Draw(scene, "RGBA")
    for _ in range(120):
        x, y, reach = chance.randrange(size[0]), chance.randrange(size[1]), chance.randrange(20, 300)
        corners = [(x + chance.randint(-reach, reach), y + chance.randint(-reach, reach)) for _ in range(4)]
        draw.polygon(corners, (*chance.randbytes(3), 150))
    detail = noise("L", 48)
    for scale, share in ((16, 0.45), (6, 0.3), (3, 0.18), (1, 0.07)):
        detail = Image.blend(detail, noise("L", scale), share)
    return ImageChops.overlay(scene.filter(ImageFilter.BoxBlur(1)), detail.convert("RGB"))


def _block(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return {"type": "image", "data": base64.b64encode(file.getvalue()).decode(), "mimeType": f"image/{kind}"}
