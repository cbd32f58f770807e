from itertools import count
from pathlib import PurePath

import numpy as np
import pytest

import wholeshape
from wholeshape import interop
from wholeshape.analysis.linking import Detection, Linker
from wholeshape.analysis.tracks import films
from wholeshape.core.image import Position

MOTIONS = {"straight": (6, 0.7, 0), "random": (0, 3, 0), "stream": (1, 0.7, 14)}
"""For objects about 20 pixels across: their own speed, their jitter, and the flow."""


def film(seed, speed, jitter, flow, frames=60, objects=60, side=600):
    """Frames of (identity, detection), and each daughter's mother. Objects cross, go unfound, and divide."""
    rng, names = np.random.default_rng(seed), count()

    def born(place, area, full):
        turn = rng.uniform(0, 2 * np.pi)
        return next(names), [place, speed * np.array([np.cos(turn), np.sin(turn)]), area, full, rng.uniform(1, 1.8), 0]

    alive = dict(born(rng.uniform(0, side, 2), *[rng.uniform(250, 550)] * 2) for _ in range(objects))
    shown, mothers = [], {}
    for _ in range(frames):
        found = []
        for name, one in list(alive.items()):
            one[0], one[2] = one[0] + one[1] + rng.normal(0, jitter, 2) + (flow, 0), min(one[3], one[2] * 1.04)
            one[5] += 1
            now = {name: one}
            if one[5] > 20 and rng.random() < 0.008:
                apart = rng.normal(0, 1, 2)
                apart *= 9 / np.linalg.norm(apart)
                now = dict(born(one[0] + sign * apart, one[2] / 2, one[3]) for sign in (-1, 1))
                mothers |= dict.fromkeys(now, name)
                alive = {other: state for other, state in alive.items() if other != name} | now
            for key, (place, _, area, _, aspect, age) in now.items():
                if not age or rng.random() > 0.04:
                    wobble = np.exp(rng.normal(0, 0.05, 2))
                    found.append((key, Detection(*place, area * wobble[0], aspect * wobble[1], "cell", False)))
        shown.append([found[k] for k in rng.permutation(len(found))])
    return shown, mothers


def linked(shown, mothers):
    """The share of true links that were made, of made links that are true, and of divisions that were found."""
    linker, last, previous, true, made, parents = Linker(count(1)), {}, {}, set(), set(), set()
    for frame, found in enumerate(shown):
        before = dict(previous)
        for (name, _), track in zip(found, linker.link(frame, [one for _, one in found]), strict=True):
            true |= {(last[name], (frame, name))} if name in last else set()
            made |= {(before[track.id], (frame, name))} if track.id in before else set()
            if track.parent and track.id not in before:
                parents.add((name, before[track.parent][1]))
            last[name] = previous[track.id] = frame, name
    return (
        len(true & made) / len(true),
        len(true & made) / len(made),
        len(parents & set(mothers.items())) / len(mothers),
    )


@pytest.mark.parametrize("motion", MOTIONS)
@pytest.mark.parametrize("seed", range(2))
def test_links_survive_crossings_gaps_and_divisions(motion, seed):
    recall, precision, divisions = linked(*film(seed, *MOTIONS[motion]))
    assert min(recall, precision) >= 0.98
    assert divisions >= 0.8


def test_films_are_told_apart():
    names = ["a/A01_t1.tif", "a/A01_t2.tif", "a/B01_t1.tif", "a/B01_t2.tif", "b/1.png", "b/2.png"]
    images = [(PurePath(name), None) for name in names]
    images += [(PurePath("c.tif"), Position(2 * time + z, None, time, z)) for time, z in np.ndindex(2, 2)]
    found = films(images)
    assert [found.index(one) for one in found] == [0, 0, 2, 2, 4, 4, 6, 7, 6, 7]


def test_the_tables_count_each_track_once(tmp_path):
    import pandas

    def scene(frame):
        labels = np.zeros((60, 200), np.uint8)
        labels[10:20, 10 + 3 * frame : 20 + 3 * frame] = frame != 4
        labels[35:55, 150:170] = 2
        return interop.to_scene(wholeshape.Image(labels, f"{frame}.png", 0.5, "µm"), labels)

    wholeshape.write_report(wholeshape.track(map(scene, range(10))), tmp_path)
    tracks = pandas.read_csv(tmp_path / "tracks.csv").sort_values("median_area")
    columns = ["first_frame", "last_frame", "frames_found", "path_length", "speed", "median_area"]
    assert tracks[columns].values.tolist() == [[0, 9, 9, 13.5, 1.5, 25], [0, 9, 10, 0, 0, 100]]
    run = pandas.read_csv(tmp_path / "summary.csv").iloc[0]
    assert (run["count"], run["sized"], run["count_per_area"]) == (2, 2, pytest.approx(1.9 / 3000, 1e-4))
    assert pandas.read_csv(tmp_path / "objects.csv").track_id.value_counts().tolist() == [10, 9]


def test_real_droplets_that_move_half_their_width(shared):
    from wholeshape.formats.read import read_examples

    examples, _ = read_examples(shared / "inputs/droplets_via")
    scenes = [interop.to_scene(e.image, e.outlines) for e in sorted(examples, key=lambda e: e.image.name)]
    last, steps = {}, []
    for scene in wholeshape.track(scenes):
        for thing in scene:
            if thing.track.id in last:
                steps.append(np.subtract(thing.center, last[thing.track.id]))
            elif thing.track.frame:
                assert thing.center[0] < 2 * 176  # droplets come in from the left, so no track may start elsewhere
            last[thing.track.id] = thing.center
    assert np.linalg.norm(steps - np.median(steps, 0), axis=1).max() < 176 / 2  # any other droplet is twice as far
    assert np.linalg.norm(np.median(steps, 0)) == pytest.approx(91, abs=10)
