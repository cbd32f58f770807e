"""Images whose channels were saved as a file each, as plate readers, Leica's exports and Fiji name them."""

import re
from collections import defaultdict
from functools import lru_cache
from pathlib import Path

from wholeshape.core.errors import InputError
from wholeshape.core.image import ChannelChoice, channel_keys
from wholeshape.formats.paths import IMAGE_SUFFIXES, natural, walk

# A01_s1_w2GFP, a_ch01 or r01c01-ch2sk1, and C2-a.
_CHANNEL = re.compile(r"_(w\d)(?!\d)[^_.]*|[-_ ]?(?<![a-z])(ch\d+)|^(C\d+)-", re.IGNORECASE)


def split(name: str) -> tuple[str, str | None]:
    """A file's name without its channel, and the channel."""
    found = _CHANNEL.search(name)
    return (name[: found.start()] + name[found.end() :], found[found.lastindex or 0]) if found else (name, None)


def channel_files(path: Path) -> dict[str, Path]:
    """The files of all channels of this file's image, by channel. Empty unless there are several."""
    groups, _ = _grouped(path.parent, path.parent.stat().st_mtime_ns)
    found = groups.get(split(path.name)[0], {})
    return found if len(found) > 1 and path in found.values() else {}


def check_complete(path: Path, choice: ChannelChoice) -> None:
    """With the file of one channel missing, another would be searched in its place."""
    groups, fullest = _grouped(path.parent, path.parent.stat().st_mtime_ns)
    image, own = split(path.name)
    if own and image in groups:
        wanted = set(channel_keys(choice))
        if not wanted or any(name.isdigit() for name in wanted):
            wanted = {name.lower() for name in fullest}
        if missing := wanted - {name.lower() for name in groups[image]}:
            raise InputError(f"{path}: the file of its channel {min(missing)} is missing")


@lru_cache(maxsize=8)
def _grouped(folder: Path, changed: int) -> tuple[dict[str, dict[str, Path]], list[str]]:
    """The files by each image's name, and the channels of the image that has the most."""
    groups: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in sorted(walk(folder, IMAGE_SUFFIXES, 0), key=lambda file: natural(file.name)):
        image, channel = split(file.name)
        if channel:
            groups[image][channel] = file
    return dict(groups), max(map(list, groups.values()), key=len, default=[])
