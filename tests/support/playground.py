"""Starting the playground as a user does."""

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
