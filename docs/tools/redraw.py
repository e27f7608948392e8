"""Run the scripts in examples/, and put a small copy of each one's picture in docs/pictures/.

    python docs/tools/redraw.py [NAME ...]

Without names it runs them all, which takes a few minutes. A script must save `NAME.png`. The names
`report` and `playground` stand for the two screenshots in docs/, which need Chromium.
"""

import contextlib
import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
BELLMAP = [sys.executable, "-m", "bellmap"]
TARGET_BYTES = 25_000
# This is a little wider than the site's column of text.
WIDTH = 800
# Small numbers cannot be read below the last quality, so a detailed picture may exceed the target.
QUALITIES = (90, 75, 60, 45, 30, 20)


def shrink(original, copy):
    """Save a copy of a picture, at the best quality that meets the target for its size."""
    picture = Image.open(original).convert("RGB")
    picture.thumbnail((WIDTH, picture.height), Image.Resampling.LANCZOS)
    for quality in QUALITIES:
        picture.save(copy, quality=quality, method=6)
        if copy.stat().st_size <= TARGET_BYTES:
            break


def redraw(name):
    """Run one script in an empty folder, and keep its picture."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, ROOT / "examples" / f"{name}.py"],
            cwd=folder,
            env=os.environ | {"MPLBACKEND": "Agg"},
            stdout=subprocess.DEVNULL,
            check=True,
        )
        shrink(Path(folder) / f"{name}.png", ROOT / "docs" / "pictures" / f"{name}.webp")


@contextlib.contextmanager
def report_page():
    """Yield the address of a report on a run that is not yet optimal."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        arguments = ["learn", "FrozenLake8x8-v1", "--steps", "300000", "-o", path]
        subprocess.run([*BELLMAP, *arguments], stdout=subprocess.DEVNULL, check=True)
        yield path.as_uri()


@contextlib.contextmanager
def playground_page():
    """Yield the address of a playground."""
    command = [*BELLMAP, "play", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(word for word in server.stdout.readline().split() if "://" in word)
        finally:
            server.terminate()


def take_screenshot(name):
    """Open one of the pages, and keep a picture of its first screen."""
    from playwright.sync_api import sync_playwright

    with PAGES[name]() as address, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1300, "height": 850})
        page.goto(address, wait_until="networkidle")
        picture = Image.open(io.BytesIO(page.screenshot()))
    picture.convert("RGB").quantize(256).save(ROOT / "docs" / f"{name}.png", optimize=True)


PAGES = {"report": report_page, "playground": playground_page}

if __name__ == "__main__":
    scripts = sorted(script.stem for script in (ROOT / "examples").glob("*.py"))
    for name in sys.argv[1:] or [*scripts, *PAGES]:
        print(name, flush=True)
        if name in PAGES:
            take_screenshot(name)
        else:
            redraw(name)
