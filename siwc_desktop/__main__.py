"""`python -m siwc_desktop` is the `siwc` command."""

from siwc_desktop.cli.main import main

main()
