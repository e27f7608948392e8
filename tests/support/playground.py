"""Starting and working the playground as a user does."""

import contextlib
import importlib.util
import re
import subprocess
import sys


@contextlib.contextmanager
def playground(needs, *arguments):
    """Yield the address of `bellmap play`."""
    needs(all(map(importlib.util.find_spec, ("starlette", "uvicorn"))), "the web extra")
    command = [sys.executable, "-m", "bellmap", "play", "--no-browser", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.kill()


def settled(page):
    page.locator('body[aria-busy="false"]').wait_for(timeout=90_000)
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()
    return settled(page)


def downloaded(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download map").click()
    return download.value.path().read_text()


def drawn(page):
    return [line for line in downloaded(page).splitlines() if "=" not in line]


def message(page):
    return settled(page).get_by_role("alert").inner_text()
