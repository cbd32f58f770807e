"""Films: MP4, MOV, AVI and Matroska. Reading them in order decodes each frame once."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain, islice
from typing import IO, Any

import av
import numpy as np

from wholeshape.core.image import COLOURS
from wholeshape.formats.limits import MAX_PLANES, Refused, checked_frame
from wholeshape.formats.rasters.planes import Plane
from wholeshape.formats.rasters.series import TIME, Index, Raster, Series

# The container is named, since FFmpeg would also take a playlist, and open whatever that points to.
CONTAINERS = {b"RIFF": "avi", b"\x1a\x45\xdf\xa3": "matroska"}
ORIENTATIONS = {90: 8, 180: 3, 270: 6}  # from degrees anticlockwise to EXIF's number
NEAR = 32  # frames ahead, up to which decoding on is quicker than seeking


def decode(file: IO[bytes], stack: ExitStack) -> Raster:
    kind = CONTAINERS.get(file.read(4), "mov")
    file.seek(0)
    film = _Film(stack.enter_context(av.open(file, "r", format=kind)), seekable=kind != "avi")
    first = film.frame(0)
    series = Series(checked_frame(first.height, first.width), film.read, TIME, (len(film.times),), COLOURS)
    return Raster([series], ORIENTATIONS.get(first.rotation % 360, 1), lossy=True)


class _Film:
    """AVI does not say when its frames are shown, so they are counted from its start."""

    def __init__(self, container: Any, seekable: bool) -> None:
        if not container.streams.video:
            raise Refused("the file holds no film")
        self.container, self.stream, self.seekable = container, container.streams.video[0], seekable
        checked_frame(self.stream.codec_context.height, self.stream.codec_context.width)
        packets = (packet for packet in container.demux(self.stream) if packet.size)
        listed = [(packet.pts or 0, packet.is_discard, packet.is_corrupt) for packet in islice(packets, MAX_PLANES + 1)]
        # AVI also counts the empty frames that stand for dropped ones, and so ends at the stated time.
        reached = len(listed) if seekable or not listed else max(len(listed), max(listed)[0] + 1)
        if not listed or listed[-1][2] or reached < min(self.stream.frames, MAX_PLANES):
            raise Refused("the file ends before its frames do")
        self.times = sorted(time for time, discarded, _ in listed if not discarded)
        self._frames: Iterator[Any] = iter(())
        self._at, self._last = len(self.times), None

    def frame(self, number: int) -> Any:
        if number < self._at or (self.seekable and number > self._at + NEAR):
            self._at, self._frames = (number - 1, self._from(number)) if self.seekable else (-1, self._after(0))
        while self._at < number:
            self._at, self._last = self._at + 1, next(self._frames, None)
        if self._last is None or (self.seekable and self._last.pts != self.times[number]):
            raise Refused(f"frame {number} cannot be decoded")
        return self._last

    def _after(self, time: int) -> Iterator[Any]:
        self.container.seek(time, stream=self.stream)
        return iter(self.container.decode(self.stream))

    def _from(self, number: int) -> Iterator[Any]:
        """A frame may lean on the group before its key frame, and is then dropped unless decoding starts there."""
        start = number
        while True:
            frames = self._after(self.times[start])
            first = next(frames, None)
            if not start or (first and first.pts <= self.times[number]):
                return (frame for frame in chain([first], frames) if frame and frame.pts >= self.times[number])
            start = max(0, 2 * start - number - 1)

    def read(self, index: Index) -> Plane:
        frame = self.frame(*index)
        name = frame.format.name
        wanted = "gray" if name == "gray" else "gray16le" if name.startswith("gray") else "rgb24"
        return Plane(np.ascontiguousarray(frame.to_ndarray(format=wanted)))
