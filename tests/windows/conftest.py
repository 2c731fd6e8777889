import sys

# These import modules that only Windows has. docs/dev/windows.md says how to run them under Wine.
collect_ignore_glob = [] if sys.platform == "win32" else ["test_*.py"]
