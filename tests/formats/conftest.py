import json

import numpy as np
import PIL.Image
import pytest

from wholeshape.core.masks import Mask

FRAME = (90, 120)


@pytest.fixture
def save(tmp_path):
    """Writes an array or a Pillow image as a picture, a dict or list as JSON, and text or bytes as they are."""

    def save(name, content, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict | list):
            content = json.dumps(content, ensure_ascii=False)
        if isinstance(content, str):
            content = content.encode()
        if isinstance(content, np.ndarray):
            content = PIL.Image.fromarray(content)
        path.write_bytes(content) if isinstance(content, bytes) else content.save(path, **options)
        return path

    return save


@pytest.fixture
def photo(rng):
    return rng.integers(0, 256, (*FRAME, 3), np.uint8)


@pytest.fixture
def disc():
    def disc(y, x, radius):
        rows, columns = np.indices(FRAME)
        return np.hypot(rows - y, columns - x) <= radius

    return disc


@pytest.fixture
def discs(disc):
    """Three objects that lie apart."""
    return [disc(20, 25, 15), disc(30, 85, 18), disc(68, 50, 16)]


@pytest.fixture
def block():
    def block(top, left, bottom, right, frame=FRAME):
        return Mask.from_crop(np.ones((bottom - top, right - left), bool), top, left, frame)

    return block


@pytest.fixture
def coco():
    """A COCO file's content, for one image with these annotations."""

    def coco(*rows, name="a.png", frame=FRAME, **image):
        return {
            "images": [{"id": 1, "file_name": name, "height": frame[0], "width": frame[1], **image}],
            "categories": [{"id": 7, "name": "cell"}],
            "annotations": [{"id": i, "image_id": 1, "category_id": 7, **row} for i, row in enumerate(rows)],
        }

    return coco
