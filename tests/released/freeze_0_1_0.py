"""Makes the samples in 0.1.0, on the code of commit 326814c. freezing.py says how to run it."""

from freezing import REPORTS, main
from shared import WEB

from siwc_desktop.simulator import faults
from tests.support.hosts import MODEL, WebHost

POLICY = ("timing=true", "responseHeadersTimeoutMs=3min", "maxRetries=1", "maxEventBytes=1MiB")


def freeze(run):
    run.offer_only(MODEL)
    run.siwc("logout", "--account", run.log_in("pro"))
    run.siwc("accounts", "label", run.log_in("plus"), "个人")
    run.siwc("models")
    run.siwc("policy", "set", *POLICY)
    run.set_proxy()
    run.set_as_the_window_does(language="en", context_overrides={MODEL: 200_000})
    run.simulator.fail("responses", faults.api_error(503, None))
    run.siwc("check", expect=1)
    run.open_window("timing")

    run.siwc("dsh", "install", *WEB, "--yes")
    run.install_bundle()
    run.keep("dsh", run.dsh.path, "profiles/web/*", "profiles/node_modules/siwc-*/*")
    with WebHost(run.dsh) as host:
        run.keep_session(host)

    run.keep_sign_in()
    run.keep("data", run.home.root, "**/*.json", "**/*.jsonl", "**/*.key")
    run.keep_reports("reports.json", REPORTS)


if __name__ == "__main__":
    main(freeze)
