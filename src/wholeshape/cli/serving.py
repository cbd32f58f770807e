"""`serve`."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from wholeshape.cli.options import Channel, Device, Effort, Plane, Preset, Weights
from wholeshape.cli.terminal import say
from wholeshape.core.errors import InputError


def serve(
    folder: Path = Path(),
    /,
    *,
    model: Path | None = None,
    outlines: Path | None = None,
    results: Path | None = None,
    port: int = 0,
    preset: Preset = "default",
    effort: Effort = "normal",
    pixel_size: float | None = None,
    unit: str = "µm",
    channel: Channel = None,
    plane: Plane = None,
    weights: Weights = None,
    device: Device = None,
) -> None:
    """Outline, teach, review, correct and export, in a browser.

    Args:
        folder: The images. They are never changed; the work is saved in a subfolder, wholeshape-work.
        model: A model from elsewhere, whose results to review. Its file is never changed.
        outlines: Outlines to take in as your own, in any format that fit reads.
        results: The output folder of an earlier run, to review and correct.
        port: The port to listen on, on this computer only. 0 is any free one.
        pixel_size: The side of a pixel, for a table in real units. It overrules the file's own.
        unit: The unit of --pixel-size.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise InputError("serve needs FastAPI and uvicorn: pip install 'wholeshape[ui]'")
    from wholeshape.web import server
    from wholeshape.web.workspace import Options

    def announce(address: str, notes: Sequence[str]) -> None:
        say(f"Open {address}\nEvery edit is saved as you make it. Press Ctrl+C here to stop.")
        for note in notes:
            say(note)
        sys.stdout.flush()

    with suppress(KeyboardInterrupt):  # the ordinary way to stop
        options = Options(preset, effort, channel, plane, pixel_size, unit, weights, device, model, outlines, results)
        server.serve(folder, options, port, announce)
