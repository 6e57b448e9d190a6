"""Finding, or else installing, the browser that the console's tests drive."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

SETTING = "MEMSPACE_CHROMIUM"
MISSING = (
    "The console's tests need Chromium or Chrome, and none that starts was found. "
    f"Install one, or set {SETTING} to its path."
)
#: Left to itself, it calls its maker's hosts at every start.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)


def find(playwright):
    if chosen := os.environ.get(SETTING):
        if not _starts(chosen):
            raise RuntimeError(f"{SETTING} names {chosen}, which does not start.")
        return shutil.which(chosen)
    names = (*_NAMES, playwright.chromium.executable_path)
    return next((shutil.which(name) for name in names if _starts(name)), None)


def is_required():
    return bool(os.environ.get("CI"))


def prepare():
    with sync_playwright() as playwright:
        if find(playwright):
            return
        for commands in _ways_to_install():
            print(f"Installing Chromium for the console's tests: {' '.join(commands[-1])}")
            quiet = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
            for command in commands:
                if shutil.which(command[0]):
                    subprocess.run(command, env=quiet, check=False)
            if find(playwright):
                return
    if is_required():
        sys.exit(MISSING)
    print(f"{MISSING} They will be skipped.", file=sys.stderr)


def _starts(name):
    # Ubuntu's package is a script that only asks for a snap, and a download may lack libraries.
    path = shutil.which(name)
    return path and subprocess.run([path, "--version"], capture_output=True).returncode == 0


def _ways_to_install():
    download = [sys.executable, "-m", "playwright", "install", "--no-shell", "chromium"]
    if not (os.geteuid() == 0 and Path("/etc/debian_version").exists()):
        return [[download]]
    apt = [
        ["apt-get", "update", "-qq"],
        ["apt-get", "install", "-y", "-qq", "--no-install-recommends", "chromium"],
    ]
    # Ubuntu's is a snap, which does not run in a container.
    is_ubuntu = "ubuntu" in str(platform.freedesktop_os_release()).lower()
    return [apt, [[*download, "--with-deps"]]] if is_ubuntu else [apt]
