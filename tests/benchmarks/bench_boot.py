"""On a slow link, the two moments when more than a request could be waited for: boot, and a due token."""

import asyncio
import time
from functools import partial

from siwc_desktop.core.provider import Provider
from tests.benchmarks.measure import Row, rotated
from tests.benchmarks.sides import HTTP, PI_AI, Chat, arena
from tests.support.accounts import expire_tokens
from tests.support.waiting import until_blocking


def run():
    with arena(linked=True) as place:
        sides = place.side(HTTP), place.side(PI_AI)
        for side in sides:
            boot(side)  # The first start makes DSH's profile and fetches our catalog.
        with place.slow():
            (ours,), (theirs,) = rotated(*(partial(boot, side) for side in sides), runs=7)
        yield Row("Slow link, boot to first answer", ours, theirs, PI_AI)

        with sides[0] as side:
            chat = side.chat()
            with place.slow():
                (due,), (fresh,) = rotated(partial(with_due_token, chat), lambda: [chat.step()], runs=5)
        # Waiting for the renewal would add a round trip of 200 ms at the least.
        yield Row("Slow link, a turn with a due token", due, fresh, "a fresh token", adds=20)


def boot(side):
    started = time.perf_counter()
    with side:
        chat = Chat(side)
        chat.say("Hello.")
        elapsed = time.perf_counter() - started
        chat.check()
    return [elapsed * 1000]


def with_due_token(chat):
    provider, service = Provider(chat.side.home), chat.side.arena.service
    asyncio.run(expire_tokens(provider, seconds_left=120))
    renewals, due = service.renewals(), provider.read_accounts().active.tokens
    elapsed = chat.step()
    until_blocking(lambda: service.renewals() > renewals and provider.read_accounts().active.tokens != due)
    time.sleep(1.5)  # The new identity is checked next, which must not fall into another sample.
    return [elapsed]
