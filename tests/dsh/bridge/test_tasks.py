from functools import partial

from siwc_desktop.simulator import approve
from tests.support.accounts import sign_in_blocking
from tests.support.bridge import BridgeClient
from tests.support.waiting import until_blocking


def test_with_recording_off_the_notice_follows_a_move_by_another_process(home, siwc):
    def lists_it():
        (answer,) = bridge.call("card", {"session": {"id": session, "root": {"id": session}}}).items
        return "Sort the notes" in str(answer)

    session = "session-00000000-0000-0000-0000-000000000000"
    sign_in_blocking(home)
    work = sign_in_blocking(home, partial(approve, account="pro"), new=True)
    siwc("usage", "off")
    with BridgeClient(home) as bridge:
        bridge.greet()
        ending = {"state": "stopped", "code": "USAGE_LIMIT_REACHED", "since": 0, "at": 0}
        bridge.send(type="task", id=session, root={"id": session}, title="Sort the notes", **ending)
        until_blocking(lists_it)
        siwc("tasks", "move", session, work.id, "--yes")
        until_blocking(lists_it)
    assert not any(b"Sort" in path.read_bytes() for path in home.root.rglob("*") if path.is_file())
