name: Test and build

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        # The oldest that is supported, and the newest that is released.
        python: ["3.11", "3.x"]
        runner: [ubuntu-24.04, windows-2022, macos-14]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
          check-latest: true
      - if: runner.os == 'Linux'
        run: scripts/test
      - if: runner.os != 'Linux'
        run: python scripts/test --portable

  wheel:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install build && python -m build
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-and-sdist
          path: dist/*
          if-no-files-found: error

  app:
    strategy:
      fail-fast: false
      matrix:
        include:
          # The oldest glibc that Qt's wheels allow, so that the build runs on the most systems.
          - { system: linux, runner: ubuntu-22.04, programs: dist/siwc-desktop, download: dist/*.tar.gz }
          - { system: windows, runner: windows-2022, programs: dist/siwc-desktop, download: dist/*-setup.exe }
          - { system: macos, runner: macos-14, programs: dist/SIWC Desktop.app/Contents/MacOS, download: dist/*.dmg }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - if: matrix.system == 'linux'
        name: Install what the build copies and the checks use
        run: |
          sudo apt-get update
          xargs sudo apt-get install -y --no-install-recommends < packaging/debian-packages.txt
      - if: matrix.system == 'windows'
        run: choco install nsis --no-progress
      - run: python packaging/build.py
      - name: Load every command of the built app
        env:
          PROGRAMS: ${{ matrix.programs }}
        run: '"$PROGRAMS/siwc" --help'
      - if: matrix.system == 'linux'
        run: packaging/check
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: ${{ matrix.download }}
          if-no-files-found: error
