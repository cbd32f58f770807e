"""What the tables share: the options, taught models, timings and Markdown."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from processes import Usage, python, wholeshape

from wholeshape import Example
from wholeshape.batch.folder import opened
from wholeshape.demonstration.run import save_examples


@dataclass
class Bench:
    data: Path
    work: Path
    presets: Sequence[str]
    effort: str
    limit: int | None
    timed: int
    peer: Path | None
    reuse: bool
    taught: dict[Path, Usage] = field(default_factory=dict)

    def model(self, examples: Path, preset: str) -> Path:
        """Taught once a run. `taught` gets what that cost."""
        model = self.work / f"{examples.parent.name}-{examples.stem}-{preset}-{self.effort}.wsm"
        cost = model.with_suffix(".json")
        if model not in self.taught:
            if not (self.reuse and cost.exists()):
                usage = wholeshape("fit", examples, "-o", model, "--preset", preset, "--effort", self.effort)
                cost.write_text(json.dumps(asdict(usage)))
            self.taught[model] = Usage(**json.loads(cost.read_text()))
        return model

    def fresh(self, name: str) -> Path:
        """A new folder, so that no run finds its work already done."""
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.work))

    def first_images(self, coco: Path, count: int | None, swap: tuple[str, str] | None = None) -> Path:
        """A copy of a COCO file that holds its first images. `swap` gives them another folder and extension."""
        data = json.loads(coco.read_text())
        data["images"] = data["images"][:count]
        for image in data["images"]:
            name = f"{swap[0]}/{Path(image['file_name']).stem}{swap[1]}" if swap else image["file_name"]
            image["file_name"] = str((coco.parent / name).resolve())
        kept = {image["id"] for image in data["images"]}
        data["annotations"] = [row for row in data["annotations"] if row["image_id"] in kept]
        copy = self.fresh(coco.stem) / coco.name
        copy.write_text(json.dumps(data))
        return copy


def saved(folder: Path, examples: list[Example]) -> Path:
    with opened(folder) as output:
        save_examples(examples, output, "scenes")
    return folder / "scenes" / "annotations.json"


def from_python(*arguments: object) -> dict[str, float]:
    """What warm.py measures."""
    return python(Path(__file__).with_name("warm.py"), *arguments).rows[0]


def scores(truth: Path, result: Path) -> dict[str, float]:
    return wholeshape("evaluate", truth, result, "--json").rows[0]


def show(title: str, rows: Sequence[dict[str, object]]) -> None:
    """Print a Markdown table, with a column for each key that has a value somewhere."""
    columns = list(dict.fromkeys(key for row in rows for key, value in row.items() if value is not None))
    if rows:
        lines = [columns, ["---"] * len(columns), *([_cell(row.get(key)) for key in columns] for row in rows)]
        print(f"### {title}", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3g}" if value < 100 else f"{value:.0f}"
    return "" if value is None else str(value)
