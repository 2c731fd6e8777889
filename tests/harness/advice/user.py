"""A user of the real DSH, with all that a case needs to cause an error and to cure it."""

import json
from contextlib import ExitStack

from siwc_desktop.base.files import write_atomically
from tests.support.far_world import SIWC
from tests.support.hosts import MODEL, command_rows, set_policy, stop_bridge
from tests.support.proxies import HttpProxy

OTHER_MODEL = "sample-2.1-orion"
_PRELUDE = """
import os, pathlib
if (prelude := pathlib.Path("prelude.py")).exists():
    exec(prelude.read_text())
"""

#: By code: the words of its advice that the case follows, the case, and whether the error lasts until then.
CASES = {}


def case(code, advice, *, lasts=True):
    """A case causes the error, yields while a turn fails with it, then does what the error advises.

    It may yield a function that runs that turn. It may yield again, to clean up after the next one.
    """

    def register(steps):
        CASES[code] = advice, steps, lasts
        return steps

    return register


def bridge_rows(world):
    """This bridge first runs prelude.py from the data folder, if there is one."""
    return command_rows(
        world.home, *(_PRELUDE + SIWC if word == SIWC else word for word in world.command), "bridge"
    )


class User(ExitStack):
    def __init__(self, world, host):
        super().__init__()
        self.world, self.host, self.service, self.proxy = world, host, world.simulator, world.proxy
        self.siwc, self.folder = world.siwc, world.home.root
        self.settings = self.folder / "settings.json"
        self.callback(write_atomically, self.settings, self.settings.read_bytes())
        self.callback(self.service.clear_faults)
        self.callback(self.service.respond_with, None)
        self.session = host.session("plain")
        assert self.session.run("Hello.").text

    def set_policy(self, **values):
        set_policy(self.world.home, **{"maxRetries": 0, **values})

    def set_retries(self, count):
        """DSH learns the number only when a bridge tells it."""
        self.callback(stop_bridge, self.host)
        self.callback(self.set_policy)
        self.set_policy(maxRetries=count)
        stop_bridge(self.host)

    def change(self, thing, **values):
        """Until the case ends."""
        for name, value in values.items():
            self.callback(setattr, thing, name, getattr(thing, name))
            setattr(thing, name, value)

    def refuse(self, fault, when=lambda record: True):
        self.service.fail_with(
            lambda record: fault if record.endpoint == "responses" and when(record) else None
        )

    def refuse_here(self, fault, field):
        """Every request that has the `field` of the last one."""
        last = self.service.requests("responses")[-1]
        self.refuse(fault, lambda record: field(record) == field(last))

    def answer_on_this_model(self, reply):
        self.service.respond_with(lambda record: reply if record.body["model"] == MODEL else "Answer.")

    def choose_another_model(self):
        self.session.select(OTHER_MODEL)

    def start_a_new_session(self):
        self.session = self.host.session("plain")

    def move_to_another_account(self):
        accounts = json.loads(self.siwc("accounts", "--json"))
        other = next(each["id"] for each in accounts if not each["active"])
        self.siwc("tasks", "move", self.session.id, other, "--yes")

    def sign_in_everywhere(self):
        """So that the next case has two accounts again."""
        for account in json.loads(self.siwc("accounts", "--json")):
            self.world.sign_in("--account", account["id"])

    def choose_another_route(self):
        self.siwc("network", "set", self.enter_context(HttpProxy()).url)

    def drop_connections(self):
        self.proxy.stop()
        self.proxy.start()

    def restart_bridge(self, prelude=None):
        path = self.folder / "prelude.py"
        if prelude:
            path.write_text(prelude)
            self.callback(self.restart_bridge)
        else:
            path.unlink(missing_ok=True)
        stop_bridge(self.host)
