"""Times one command from Python in a fresh process, and prints seconds as JSON.

    warm.py fit EXAMPLES PRESET EFFORT
    warm.py segment|layers|complete MODEL COCO_FILE [chan_vese]

`cold` runs from before the import to the first result. The others are warm, and for one image: `warm` is the model
alone, `batch` a whole run with its files, and `files` the reading, measuring, drawing and writing alone.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import wholeshape

START = time.perf_counter()  # `import wholeshape` itself loads nothing


def timed(work):
    start = time.perf_counter()
    value = work()
    return time.perf_counter() - start, value


def time_fit(examples, preset, effort):
    first, second = (timed(lambda: wholeshape.fit(examples, preset=preset, effort=effort))[0] for _ in range(2))
    return {"cold": first, "warm": second}


def time_images(command, model, source, yardstick=None):
    from wholeshape.batch.job import Job, Settings
    from wholeshape.batch.run import run
    from wholeshape.batch.tasks import annotation_tasks, image_tasks
    from wholeshape.formats.listing import find_images

    with tempfile.TemporaryDirectory() as scratch:
        given = Path(source) if command == "complete" else None
        job = Job(wholeshape.load(model), Settings(command, annotations=given))
        files = [] if given else find_images([Path(source)], Path(scratch), None)[0]
        tasks = annotation_tasks(job.annotations) if given else image_tasks(files, job.reading)
        first = job.find(tasks[0], job.read(tasks[0]))
        cold = time.perf_counter() - START
        job.render(tasks[0], first)

        inputs = {task: job.read(task) for task in tasks}
        totals = {}
        totals["batch"], summary = timed(lambda: run(job, tasks, Path(scratch, "batch")))
        if summary.failures:
            raise SystemExit(summary.failures[0])
        totals["warm"], found = timed(lambda: {task: job.find(task, inputs[task]) for task in tasks})

        def without_the_model(job, tasks, keep):
            for task in tasks:
                job.read(task)
                keep(task, job.render(task, found[task]))

        totals["files"], _ = timed(lambda: run(job, tasks, Path(scratch, "files"), runner=without_the_model))
    if yardstick:
        from skimage.segmentation import chan_vese

        totals["chan_vese"], _ = timed(lambda: [chan_vese(given.image.pixels[..., 0]) for given in inputs.values()])
    return {"cold": cold, **{name: seconds / len(tasks) for name, seconds in totals.items()}}


if __name__ == "__main__":
    print(json.dumps(time_fit(*sys.argv[2:]) if sys.argv[1] == "fit" else time_images(*sys.argv[1:])))
