"""The layout of an output folder."""

from pathlib import Path

RESULTS, OBJECTS, IMAGES, CURVE = "annotations.json", "objects.csv", "images.csv", "recall-precision.png"
VISIBLE_RESULTS = "annotations.visible.json"
OVERLAYS, FIGURES, EXPLANATIONS = "overlays", "figures", "explanations"
STATE = ".wholeshape"
"""It holds the journal, and an empty file named after each subfolder that a run has made."""
# What a run leaves in its output folder, which is no input to the next: files, and subfolders with a sign of each.
OUTPUT_FILES = (RESULTS, VISIBLE_RESULTS, OBJECTS, IMAGES)
OUTPUT_FOLDERS = {
    **dict.fromkeys((OVERLAYS, FIGURES, EXPLANATIONS), "*.jpg"),
    "yolo": "labels",
    "labelme": "*.json",
    "imagej": "*_RoiSet.zip",
    "tiff": "*_layers.tif",
    "geojson": "*.geojson",
}


def outputs(folder: Path) -> set[str]:
    """The names of what earlier runs have written here. A user may have made their own folder the output folder."""
    finished = (folder / OBJECTS).is_file() and (folder / IMAGES).is_file()
    if (folder / STATE).is_dir():
        made = {name for name in OUTPUT_FOLDERS if (folder / STATE / name).exists()}
    elif finished:  # copied without its hidden files
        made = {name for name, sign in OUTPUT_FOLDERS.items() if any((folder / name).rglob(sign))}
    else:
        return set()
    return {CURVE, *made, *(OUTPUT_FILES if finished else ())}
