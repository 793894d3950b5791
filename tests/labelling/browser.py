"""The machine's own Chromium, kept off the network."""

import contextlib
import os
import shutil

from playwright.sync_api import sync_playwright

_NAMES = ("chromium", "chromium-browser", "google-chrome")
EXECUTABLE = os.environ.get("UFO_JAX_BROWSER") or next(
    filter(None, map(shutil.which, _NAMES)), None
)
_QUIET = "gpu quic background-networking component-update sync"


@contextlib.contextmanager
def chromium():
    flags = ["--no-first-run", *(f"--disable-{name}" for name in _QUIET.split())]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=EXECUTABLE, args=flags)
        with contextlib.closing(browser):
            yield browser
