"""Makes the samples in 0.2.0, on the code of commit 7fb6ab5. freezing.py says how to run it."""

import tarfile
import time
import urllib.error

import certifi
from freezing import REPORTS, main
from shared import HEADLESS, WEB, ask_card, clock_at

from siwc_desktop.base.log import log_exception
from siwc_desktop.simulator import Reply, Text, ToolCall, WebSearch, faults
from tests.support.commands import Siwc
from tests.support.hosts import MODEL, WebHost
from tests.support.waiting import until_blocking

DAY = 86_400
ADDED_MODEL = "sample-2-lyra"
POLICY = """
    responseHeadersTimeoutMs=3min streamIdleTimeoutMs=4min streamTotalTimeoutMs=45min catalogTimeoutMs=20s
    maxRetries=1 timing=true maxRequestBytes=32MiB maxEventBytes=1MiB maxOutputBytes=8MiB outageWaitMs=90s
    summaryTimeoutMs=7min maxSummaryBytes=128KiB
"""
MORE_REPORTS = (
    "status",
    "dsh locate",
    *(f"usage --since all --by {split}" for split in ("day", "model", "account", "profile", "purpose")),
)


def check(run, *, days_ago=0, fault=None):
    if fault:
        run.simulator.fail("responses", fault)
    Siwc(run.home, **clock_at(time.time() - days_ago * DAY))("check", expect=1 if fault else 0)


def use_accounts(run):
    """One in each state, and requests on three days."""
    run.log_in("pro")
    check(run, days_ago=3)
    run.simulator.revoke_grants()
    run.siwc("check", expect=1)

    run.siwc("logout", "--account", run.log_in("plus"))

    run.log_in("pro", plan=False)

    run.log_in("workspace")
    check(run, days_ago=1)
    check(run, fault=faults.usage_limit())

    run.siwc("accounts", "label", run.log_in("plus"), "个人")
    check(run, fault=faults.api_error(503, None))
    run.siwc("models", "set", MODEL, "context=200k", "effort=high", "verbosity=low")
    run.siwc("models", "add", ADDED_MODEL, "--context", "300k")


def connect(run, profile):
    run.siwc("dsh", "install", *profile, "--yes")
    run.siwc("dsh", "default", MODEL, *profile)
    run.siwc("dsh", "search", "on", *profile)


def use_dsh(run, host):
    """A search, a good compaction and a failed one. Then the page fails, so the report has a part off."""
    run.keep_session(host)
    found = Reply(WebSearch("cats", ["https://example.com/cats"]), Text("Cats purr."))
    run.simulator.script(Reply(ToolCall("web_search", {"queries": ["cats"]})), found, "Done.", "Answer.")
    session = host.session()
    for prompt in ("Old words. " * 2000, "Recent words."):
        assert session.run(prompt).outcome == "completed"
    assert session.compact().data("compaction/summary")
    for prompt in ("More words. " * 2000, "Recent words."):
        assert session.run(prompt).outcome == "completed"
    run.simulator.fail("responses", faults.api_error(400, "invalid_prompt"))
    assert not session.compact().data("compaction/summary")

    try:
        ask_card(host, failure="a sample failure")
    except urllib.error.HTTPError as gone:
        gone.close()
    until_blocking(lambda: any(b'"off"' in each.read_bytes() for each in run.home.root.glob("plugin-*/*")))


def set_everything_else(run):
    first, end, _ = certifi.contents().partition("-----END CERTIFICATE-----\n")
    run.samples["ca.pem"] = (first + end).encode()
    (ca_file := run.folder / "ca.pem").write_bytes(run.samples["ca.pem"])
    run.set_proxy("--ca-file", ca_file, "--transport", "websocket")
    run.siwc("usage", "off")
    run.open_window("activity")
    run.set_as_the_window_does(appearance="dark", tray=True, notifications=False)
    for log in ("bridge.log", "window.log"):
        log_exception(run.home.root / log, RuntimeError())


def keep_data_folder(run):
    """An archive is kept as a folder of its files, since a placeholder cannot stand inside gzip."""
    run.keep("data", run.home.root, "**/*")
    for path in run.home.root.rglob("*.tgz"):
        name = path.relative_to(run.folder).as_posix()
        del run.samples[name]
        with tarfile.open(path) as archive:
            run.samples |= {f"{name}/{each.name}": archive.extractfile(each).read() for each in archive}


def freeze(run):
    run.offer_only(MODEL, ADDED_MODEL)
    run.siwc("policy", "set", *POLICY.split())
    use_accounts(run)

    run.siwc("dsh", "locate", run.dsh.command, "--home", run.dsh.path)
    connect(run, WEB)
    run.install_bundle()
    run.siwc("dsh", "verify")
    run.dsh.use_pnpm(True)
    connect(run, HEADLESS)
    run.set_as_the_window_does(language="zh_CN")
    run.dsh.switch_off("config-editor", "settings")  # They would save the session's model in the profile.
    with WebHost(run.dsh) as host:
        use_dsh(run, host)
    set_everything_else(run)

    run.keep_sign_in()
    keep_data_folder(run)
    # pnpm's own files have digests of the archives. It makes them again from package.json.
    of_profiles = ("package.json", "cordis.patch.yml", "pnpm-workspace.yaml")
    run.keep("dsh", run.dsh.path, "profiles/node_modules/siwc-*/*", *(f"profiles/*/{n}" for n in of_profiles))
    for name, command in {"settings.json": "settings", "policy.yaml": "policy", "usage.csv": "usage"}.items():
        (run.folder / "exports").mkdir(exist_ok=True)
        run.siwc(command, "export", run.folder / "exports" / name)
    run.keep("exports", run.folder / "exports", "*")
    run.keep_reports("reports.json", (*REPORTS, *MORE_REPORTS))
    run.keep_reports("dsh-reports.json", ("dsh status", "compaction status --profile web"))


if __name__ == "__main__":
    main(freeze)
