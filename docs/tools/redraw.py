"""Run the scripts in examples/, and put a small copy of each one's picture in docs/pictures/.

    python docs/tools/redraw.py [NAME ...]

Without names it runs them all, which takes a few minutes. A script must save `NAME.png`.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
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


if __name__ == "__main__":
    every_name = sorted(script.stem for script in (ROOT / "examples").glob("*.py"))
    for name in sys.argv[1:] or every_name:
        print(name, flush=True)
        redraw(name)
