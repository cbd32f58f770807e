"""The time between the page's frames in Chromium, while the wheel zooms over a generated heap. Prints Markdown.

python benchmarks/zooming.py
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from bench import saved, show
from playwright.sync_api import sync_playwright

from wholeshape.demonstration import gallery

# One notch of the wheel at each frame, half of them in and half out.
ZOOM = """async (count) => {
  const times = [];
  for (let n = 0; n <= count; n++) {
    const notch = { deltaY: n < count / 2 ? -25 : 25, clientX: 600, clientY: 400, cancelable: true };
    document.querySelector("#canvas").dispatchEvent(new WheelEvent("wheel", notch));
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""
FRAMES = 80


def intervals(address: str, objects: int) -> np.ndarray:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(address)
        page.locator("#shapes .seen").nth(objects - 1).wait_for(state="attached", timeout=120_000)
        page.keyboard.press("v")  # the click tool would have the image analysed meanwhile
        page.wait_for_timeout(3000)
        return np.diff(page.evaluate(ZOOM, FRAMES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--objects", type=int, default=1000)
    (heap,) = gallery.heaps(1, frame=(900, 1200), objects=parser.parse_args().objects)
    with tempfile.TemporaryDirectory() as scratch:
        outlines = saved(Path(scratch), [heap])
        command = [sys.executable, "-m", "wholeshape", "serve", outlines.parent, "--outlines", outlines]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                times = intervals(re.search(r"http://\S+", server.stdout.readline())[0], len(heap.outlines))
            finally:
                server.kill()
    figures = dict(zip(("Median", "95th percentile", "Slowest"), np.percentile(times, [50, 95, 100]), strict=True))
    show("Milliseconds from frame to frame", [{"Objects": len(heap.outlines), **figures}])


if __name__ == "__main__":
    main()
