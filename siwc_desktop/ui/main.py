"""The `siwc-desktop` command. Qt is imported only once it is known that it can start."""

import argparse
import gc
import sys
from pathlib import Path

from siwc_desktop import __version__
from siwc_desktop.base.errors import SiwcError
from siwc_desktop.ui.pages.registry import PAGES
from siwc_desktop.ui.shell.preflight import check_qt


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="siwc-desktop", description="Use your ChatGPT plan in DeepSeek Harness."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    parser.add_argument(
        "--demo", action="store_true", help="try the app on a simulator, apart from your data and DSH"
    )
    parser.add_argument("--page", choices=PAGES, metavar="NAME", help="open on one of: %(choices)s")
    parser.add_argument("bundle", nargs="?", type=Path, metavar="BUNDLE", help="a review bundle to open")
    return parser.parse_args(arguments)


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    gc.disable()  # Start-up makes no garbage worth finding; later the window collects it.
    try:
        check_qt()
        from siwc_desktop.ui.shell.app import run

        run(demo=options.demo, page=options.page, bundle=options.bundle and options.bundle.absolute())
    except SiwcError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
