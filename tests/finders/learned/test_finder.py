"""The default finder from end to end, taught on small scenes to keep it quick."""

from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from skimage.transform import rescale

import wholeshape
from wholeshape.analysis.checks import NOVELTY
from wholeshape.core.image import Image
from wholeshape.core.masks import Box, Mask
from wholeshape.core.training import silent
from wholeshape.demonstration import gallery
from wholeshape.finders.learned import fitting as teaching
from wholeshape.finders.learned import geometry, training
from wholeshape.finders.learned.backbones.source import Pretrained
from wholeshape.finders.learned.finder import LearnedFinder
from wholeshape.finders.learned.losses import dense_loss, mask_losses
from wholeshape.finders.learned.networks.mask_decoder import MaskDecoder
from wholeshape.finders.learned.networks.pyramid import EvidenceNetwork
from wholeshape.finders.learned.regions import Region
from wholeshape.finders.learned.synthesis.pseudo_labels import with_pseudo_labels
from wholeshape.finders.learned.synthesis.scenes import Composition, Source
from wholeshape.finders.learned.synthesis.targets import KNOWN, Sample, pooled
from wholeshape.formats import model_file
from wholeshape.formats.read import read_annotations
from wholeshape.teaching.prepare import prepare

LABELS = ("fish", "starfish")


@pytest.fixture(scope="module")
def pretrained():
    return Pretrained(None, "cpu")


def teach(pretrained, examples, scenes, steps, seed=0):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"SCENE": 8, "SCENES": scenes, "STEPS": steps}.items():
            patch.setattr(teaching, name, value)
        patch.setattr(geometry, "LARGEST_SCALE", 1.5)
        patch.setattr(training, "PATCHES", 100)
        return teaching.fit_learned_finder(prepare(examples), pretrained, np.random.default_rng(seed), silent)


@pytest.fixture(scope="module")
def taught(pretrained):
    return teach(pretrained, gallery.scenes(10, labels=LABELS), scenes=24, steps=150)


def found(finder, image, min_score):
    return [proposal for proposal in finder.search(image, None).proposals if proposal.score >= min_score]


def best_ious(finder, example):
    proposals = found(finder, example.image, 0.3)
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
    assert found(taught[0], Image(np.full(shape, 128, np.uint8)), 0.5) == []


def test_an_empty_scene_holds_nothing(taught):
    assert found(taught[0], gallery.scenes(1, seed=9, objects=(0, 0))[0].image, 0.5) == []


def test_an_object_that_two_regions_share_is_found_once(taught, monkeypatch):
    def halves(chances):
        rows, columns = np.nonzero(chances > 0.5)
        left = np.indices(chances.shape)[1] < columns.mean()
        assert left[rows, columns].any() and not left[rows, columns].all()
        return [Region(Box.of(chances.shape), own) for own in (left, ~left)]

    monkeypatch.setattr("wholeshape.finders.learned.finder.regions", halves)
    example = gallery.scenes(1, seed=9, objects=(1, 1))[0]
    (proposal,) = found(taught[0], example.image, 0.3)
    assert proposal.belief.above().iou(example.outlines[0].seen) > 0.75


def test_a_threshold_only_filters(taught, default):
    model = wholeshape.Model("default", default.traits, taught[0], default.prior, None)
    image = gallery.scenes(1, seed=9, objects=(5, 5))[0].image
    everything = model.segment(image, 0.05)
    for least in 0.5, np.median([thing.score for thing in everything if thing.score >= 0.5]):
        kept = [(t.score, t.visible, t.whole) for t in model.segment(image, least)]
        assert kept == [(t.score, t.visible, t.whole) for t in everything if t.score >= least]
    assert 0 < len(kept) < len(everything)


def test_a_stored_finder_proposes_the_same(taught, pretrained):
    finder, image = taught[0], gallery.scenes(1, seed=9, labels=LABELS)[0].image
    restored = LearnedFinder.from_state(model_file.loads(model_file.dumps(finder.state()), "model"), pretrained)
    before, after = ([(p.score, p.belief.above()) for p in found(f, image, 0.05)] for f in (finder, restored))
    assert before
    assert before == after


@pytest.mark.parametrize("version", [1, 2])
def test_a_finder_of_an_earlier_format_finds_the_same_objects(taught, pretrained, monkeypatch, version):
    finder, example = taught[0], gallery.scenes(1, seed=9, objects=(1, 1))[0]
    state = {
        name: finder.state()[name] for name in ("pretrained", "network", "decoder", "refiner", "prototypes", "labels")
    }
    state["network"] |= {name: state["network"][name][:-1] for name in ("out.weight", "out.bias")}
    state["settings"] = {
        "scale": finder.geometry.scale,
        "window": finder.geometry.window,
        "see_through": False,
        "bias": 0.1,
    }
    state["settings"] |= {"cohesion": finder.cohesion} if version == 2 else {}
    if version == 1:
        del state["prototypes"]
    with monkeypatch.context() as earlier:
        earlier.setattr(model_file, "VERSION", version)
        data = model_file.dumps({"finder": state, "traits": asdict(prepare(gallery.scenes(10, labels=LABELS)).traits)})
    migrated = LearnedFinder.from_state(model_file.loads(data, "model")["finder"], pretrained)
    then = replace(finder, cohesion=finder.cohesion * (version == 2))
    assert best_ious(migrated, example) == pytest.approx(best_ious(then, example), abs=0.01)
    assert best_ious(migrated, example)[0] > 0.75
    assert migrated.cohesion == then.cohesion
    assert (len(migrated.prototypes.vectors) > 0) == (version == 2)


def test_the_released_model_still_counts_worms(shared):
    well = read_annotations(shared / "data/worms/test.json")
    example = well.example(well.entries[0])
    scores = wholeshape.evaluate([example], [wholeshape.load(shared / "released/worms.wsm").segment(example.image)])
    assert scores["f1"] > 85 and scores["ap"] > 60


@pytest.mark.parametrize("zoom", [0.5, 2])
def test_the_released_model_counts_worms_at_another_size(shared, zoom):
    well, model = read_annotations(shared / "data/worms/test.json"), wholeshape.load(shared / "released/worms.wsm")
    example = well.example(well.entries[0])
    pixels = example.image.pixels
    resized = rescale(pixels, zoom, order=3, preserve_range=True, channel_axis=-1).round().astype(pixels.dtype)
    assert abs(len(model.segment(resized)) - len(example.outlines)) <= 1


@pytest.mark.parametrize(("zoom", "stated"), [(2, False), (3, True)])
def test_objects_are_found_at_another_magnification(taught, zoom, stated):
    example = gallery.scenes(1, seed=9, frame=(96, 128), objects=(1, 1))[0]
    finder = replace(taught[0], geometry=replace(taught[0].geometry, pixel=1e-6))
    pixels, mask = (
        a.repeat(zoom, 0).repeat(zoom, 1) for a in (example.image.pixels, np.asarray(example.outlines[0].mask))
    )
    best = found(finder, Image(pixels, "large", 1 / zoom if stated else None, "µm"), 0.3)[0]
    assert best.belief.above().iou(Mask.from_array(mask)) > 0.75


def test_an_image_of_another_kind_is_known_as_such(taught, rng):
    alike, other = gallery.scenes(1, seed=9)[0].image, gallery.heaps(1, seed=1, frame=(160, 224), objects=50)[0].image
    assert taught[0].search(alike, None).novelty < NOVELTY < taught[0].search(other, None).novelty


def test_a_draft_carries_on_from_an_earlier_finder(taught, pretrained, rng, monkeypatch):
    monkeypatch.setattr(teaching, "SCENE", 8)
    monkeypatch.setattr(teaching, "STEPS", 20)
    monkeypatch.setattr(teaching, "SCENES", 40)
    monkeypatch.setattr(geometry, "LARGEST_SCALE", 1.5)
    before, example = model_file.dumps(taught[0].state()), gallery.scenes(1, seed=9, objects=(1, 1))[0]
    draft, _ = teaching.fit_learned_finder(
        prepare(gallery.scenes(10, labels=LABELS), "draft"), pretrained, rng, silent, taught[0]
    )
    assert best_ious(draft, example)[0] > 0.75
    assert model_file.dumps(taught[0].state()) == before

    stored = LearnedFinder.from_state(model_file.loads(model_file.dumps(draft.state()), "draft"), pretrained)
    proposals = found(draft, example.image, 0.3)
    assert stored.geometry.found_zoom(proposals, 3) == 3 != taught[0].geometry.found_zoom(proposals, 3)


def test_every_tensor_is_made_on_the_chosen_device(pretrained, rng):
    """Torch's meta device holds no values, and refuses any tensor from another device as a GPU would."""
    meta, example = Pretrained(None, "meta"), gallery.scenes(1, frame=(192, 192))[0]
    source = Source.of(example, LABELS, 1)
    sample = Sample.of(Composition(source.pixels.float(), source.instances, source.ignored, source.unmarked), 1, meta)
    evidence = EvidenceNetwork(1).to("meta")(sample.features)
    masks, quality = MaskDecoder.untaught(meta.sam_decoder, torch.float32)(evidence.maps, evidence.seeds.new_ones(1, 2))
    answers = sample.answer(0, Box.of(example.frame), (0, 0))[None].to("meta")
    loss = dense_loss(evidence, sample.dense.float()) + mask_losses(masks, quality, answers, (0, 0)).mean()
    loss.backward()
    assert loss.device.type == "meta"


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
