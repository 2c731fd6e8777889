import getpass
from pathlib import Path

import pytest

from siwc_desktop.core.home import Home
from siwc_desktop.diagnostics.doctor import examine
from siwc_desktop.diagnostics.report import anonymous, write_report
from tests.support.accounts import sign_in
from tests.support.routing import change_network, draft_for

HOME = Home(Path("/srv/canary's data"))


@pytest.mark.parametrize(
    ("text", "posted"),
    [
        (f"Cannot read {HOME.root}.", "Cannot read <data folder>."),
        (r"in C:\Users\张 canary\.dsh\a.yml", r"in C:\Users\<user>\.dsh\a.yml"),
        ("in /home/canary/x and /Users/canary", "in /home/<user>/x and /Users/<user>"),
        (r"in D:\work\Canary-Login\ca.pem", r"in D:\work\<user>\ca.pem"),
        ("位于canary.corp:3128的代理", "位于<proxy>:3128的代理"),
        ("for canary.b+c@mail.example.com.", "for <e-mail>."),
        ("Through http://canary:p@ss@10.1.2.3:8080, from X", "Through http://<proxy>:8080, from X"),
        ("The proxy at canary.corp:3128 or [fd00::1]:80 is", "The proxy at <proxy>:3128 or <proxy>:80 is"),
    ],
)
def test_what_identifies_a_person_is_taken_out(text, posted, monkeypatch):
    monkeypatch.setattr(getpass, "getuser", lambda: "canary-login")
    assert anonymous(text, HOME) == posted


def test_what_is_needed_for_support_stays():
    text = (
        "socks5://127.0.0.1:7890 at 2027-01-02 09:41, @scope/name@0.2.1-rc.2, /etc/a.yml:12, auth.siwc.test"
    )
    assert anonymous(text, HOME) == text


async def test_a_real_report_holds_no_secret_and_no_name(
    far_provider, far_service, http_proxy, authority, home
):
    http_proxy.login = ("canary-user", "canary-password")
    await far_provider.save_route(
        test=False, draft=draft_for(http_proxy, authority, user="canary-user", password="canary-password")
    )
    account = await sign_in(far_provider)
    await far_provider.label_account(account.id, "canary label")
    healthy = write_report(await examine(far_provider, {}), home)
    await change_network(far_provider, ca_file=str(Path.home() / "absent.pem"))
    broken = write_report(await examine(far_provider, {}), home)

    assert "ChatGPT accepts the token" in healthy
    assert "CA_FILE_MISSING" in broken
    private = [
        "canary",
        account.email,
        account.id,
        account.client_id,
        str(Path.home()),
        *far_service.issued_tokens,
    ]
    assert [each for each in private if each in healthy + broken] == []
