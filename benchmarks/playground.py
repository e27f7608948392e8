"""The time from painting a cell of a 30x30 map to the new policy being drawn, in Chromium."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from families import random_map
from playwright.sync_api import sync_playwright

# Paints with the keyboard, and waits for the answer and for the frame that shows it.
PAINT = """async () => {
  const press = (key) => board.dispatchEvent(new KeyboardEvent("keydown", { key }));
  press("ArrowDown");
  await new Promise(requestAnimationFrame);
  press("ArrowRight");
  await new Promise(requestAnimationFrame);
  const began = performance.now();
  press("Enter");
  do await new Promise(requestAnimationFrame);
  while (document.body.ariaBusy === "true");
  return performance.now() - began;
}"""


def main():
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = Path(folder, "map.txt")
        path.write_text(random_map(30, 0, "H", 0.05))
        options = "--no-browser", "--slip=0.2", "--step-reward=-0.01", "--hole-reward=-1"
        command = [sys.executable, "-m", "bellmap", "play", path, *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().split()[4])
            page.locator('body[aria-busy="false"]').wait_for()
            page.get_by_role("button", name="Wall").click()
            times = [page.evaluate(PAINT) for _ in range(20)]
            server.kill()
    print(f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
