"""A world with a personal and a work account, in which the simulator tells who sent what."""

import json
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from siwc_desktop.core.home import Home
from siwc_desktop.core.provider import Provider
from siwc_desktop.simulator import Simulator, approve
from tests.support.accounts import sign_in_blocking
from tests.support.commands import Siwc
from tests.support.dsh import DshHome
from tests.support.waiting import until_blocking
from tests.support.world import temporary_world

#: The simulator's names for the two.
PERSONAL, WORK = "plus", "pro"


class TwoAccounts(NamedTuple):
    simulator: Simulator
    home: Home
    dsh: DshHome
    siwc: Siwc
    #: Our ID for each of the simulator's names.
    ids: dict

    def use(self, name, *options):
        self.siwc("accounts", "use", self.ids[name], *options)

    def senders(self, word):
        """The accounts that have been sent this word, in any request."""
        return {
            each.account for each in self.simulator.requests("responses") if word in json.dumps(each.body)
        }

    def task(self, session_id, state=None):
        """Waits until another process sees the task, in this state."""

        def found():
            tasks = {task.id: task for task in Provider(self.home).tasks.read()}
            return (task := tasks.get(session_id)) and state in (None, task.state) and task

        return until_blocking(found, 60, 0.05)


@contextmanager
def two_accounts():
    """The personal one is active."""
    with temporary_world() as world:
        work = sign_in_blocking(world.home, partial(approve, account=WORK), new=True)
        ids = {PERSONAL: Provider(world.home).read_accounts().active_id, WORK: work.id}
        world.dsh.switch_off("config-editor", "settings")
        yield TwoAccounts(*world, Siwc(world.home), ids)
        assert not (log := world.home.root / "bridge.log").exists(), log.read_text()


def last_words(record):
    """What is new in a request: its items since the model last spoke."""
    items = record.body["input"]
    spoken = [
        n
        for n, item in enumerate(items)
        if item.get("role") == "assistant" or item.get("type") == "function_call"
    ]
    return json.dumps(items[max(spoken, default=-1) + 1 :], ensure_ascii=False)
