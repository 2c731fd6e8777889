"""Tests wait for a condition, never for a time."""

import asyncio
import time


async def until(condition, timeout=30):
    give_up = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        await asyncio.sleep(0.005)
    return result


def until_blocking(condition, timeout=30, pause=0.005):
    give_up = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < give_up, "the condition never held"
        time.sleep(pause)
    return result
