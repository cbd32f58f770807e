"""`serve`."""

import sys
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
        port: The port to listen on, on this computer only. 0 is any free one.
        pixel_size: The side of a pixel, for a table in real units. It overrules the file's own.
        unit: The unit of --pixel-size.
    """
    if not all(map(find_spec, ("fastapi", "uvicorn"))):
        raise InputError("serve needs FastAPI and uvicorn: pip install 'wholeshape[ui]'")
    from wholeshape.web import server
    from wholeshape.web.workspace import Options

    def announce(address: str) -> None:
        say(f"Open {address}\nEvery edit is saved as you make it. Press Ctrl+C here to stop.")
        sys.stdout.flush()

    with suppress(KeyboardInterrupt):  # the ordinary way to stop
        server.serve(folder, Options(preset, effort, channel, plane, pixel_size, unit, weights, device), port, announce)
