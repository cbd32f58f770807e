"""The default finder from end to end, taught on small scenes to keep it quick."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from wholeshape.core.masks import Box
from wholeshape.core.training import silent
from wholeshape.demonstration import gallery
from wholeshape.finders.learned import fitting as teaching
from wholeshape.finders.learned import training
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.finder import LearnedFinder
from wholeshape.finders.learned.synthesis.pseudo_labels import with_pseudo_labels
from wholeshape.finders.learned.synthesis.scenes import Composition, Source
from wholeshape.finders.learned.synthesis.targets import KNOWN, Sample, pooled
from wholeshape.formats import model_file
from wholeshape.teaching.prepare import prepare

LABELS = ("fish", "starfish")


@pytest.fixture(scope="module")
def pretrained():
    return Pretrained(None, "cpu")


def teach(pretrained, examples, scenes, steps, seed=0):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"SCENE": 8, "SCENES": scenes, "STEPS": steps, "LARGEST_SCALE": 1.5}.items():
            patch.setattr(teaching, name, value)
        patch.setattr(training, "PATCHES", 100)
        return teaching.fit_learned_finder(prepare(examples), pretrained, np.random.default_rng(seed), silent)


@pytest.fixture(scope="module")
def taught(pretrained):
    return teach(pretrained, gallery.scenes(10, labels=LABELS), scenes=24, steps=80)


def best_ious(finder, example):
    proposals = finder.propose(example.image.rgb(), 0.3)
    return [
        max((p.belief.above().iou(outline.seen) for p in proposals if p.label == outline.label), default=0)
        for outline in example.outlines
    ]


def test_it_outlines_and_names_objects_that_it_has_not_seen(taught):
    finder, estimate = taught
    ious = [iou for example in gallery.scenes(5, seed=9, labels=LABELS) for iou in best_ious(finder, example)]
    assert np.median(ious) > 0.75
    assert 0 < estimate.found <= estimate.objects


@pytest.mark.parametrize("shape", [(1, 1), (3, 700), (160, 224)])
def test_a_blank_image_holds_nothing(taught, shape):
    assert taught[0].propose(np.full((*shape, 3), 0.5, np.float32), 0.5) == []


def test_an_empty_scene_holds_nothing(taught):
    assert taught[0].propose(gallery.scenes(1, seed=9, objects=(0, 0))[0].image.rgb(), 0.5) == []


def test_a_stored_finder_proposes_the_same(taught, pretrained):
    finder, rgb = taught[0], gallery.scenes(1, seed=9, labels=LABELS)[0].image.rgb()
    restored = LearnedFinder.from_state(model_file.loads(model_file.dumps(finder.state()), "model"), pretrained)
    before, after = ([(p.score, p.belief.above()) for p in f.propose(rgb, 0.05)] for f in (finder, restored))
    assert before
    assert before == after


def test_a_finder_of_format_version_1_proposes_without_what_came_later(taught, pretrained, monkeypatch):
    state, example = taught[0].state(), gallery.scenes(1, seed=9, objects=(1, 1))[0]
    del state["prototypes"], state["settings"]["cohesion"]
    with monkeypatch.context() as earlier:
        earlier.setattr(model_file, "VERSION", 1)
        data = model_file.dumps({"finder": state})
    finder = LearnedFinder.from_state(model_file.loads(data, "model")["finder"], pretrained)
    assert (finder.cohesion, len(finder.prototypes.vectors)) == (0, 0)
    assert best_ious(finder, example)[0] > 0.75


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_it_works_in_either_precision(taught, monkeypatch, dtype):
    monkeypatch.setattr("wholeshape.finders.learned.backbones.source.fast_dtype", lambda device: dtype)
    example = gallery.scenes(1, seed=9, frame=(96, 128), objects=(1, 1))[0]
    assert best_ious(LearnedFinder.from_state(taught[0].state(), Pretrained(None, "cpu")), example)[0] > 0.75


def test_the_seed_alone_decides_the_model(pretrained):
    examples = gallery.scenes(1)
    first, again, other = (model_file.dumps(teach(pretrained, examples, 1, 2, seed)[0].state()) for seed in (1, 1, 2))
    assert first == again != other


def test_unmarked_objects_are_not_presumed_to_be_background(pretrained, rng):
    examples = gallery.scenes(4, frame=(256, 256), objects=(4, 4), size=60)
    samples = []
    for example in examples:
        source = Source.of(replace(example, outlines=example.outlines[:1], partial=True), LABELS, 1)
        scene = Composition(source.pixels.float(), source.instances, source.ignored, source.unmarked)
        samples.append(Sample.of(scene, 1, pretrained))
    for example, sample in zip(examples, with_pseudo_labels(samples, rng), strict=True):
        known = sample.dense[0, ..., KNOWN].float()
        marked, *unmarked = (pooled(outline.seen, Box.of(example.frame)) for outline in example.outlines)
        assert known[sum(unmarked) == 1].mean() < 0.15
        assert known[marked + sum(unmarked) == 0].mean() > 0.6
