"""Our forms of the pretrained networks, against their slow twins in transformers."""

import pytest
import torch
from transformers import Dinov2Model, Sam2Model

from wholeshape.finders.learned.backbones import decoder, dino, hiera
from wholeshape.finders.learned.backbones.source import DINO, SAM, Pretrained
from wholeshape.finders.learned.backbones.weights import attention


@pytest.fixture(scope="module")
def pretrained():
    with pytest.MonkeyPatch.context() as patch, torch.no_grad():
        patch.setattr("wholeshape.finders.learned.backbones.source.fast_dtype", lambda device: torch.float32)
        yield Pretrained(None, "cpu")


@pytest.fixture(scope="module")
def sam():
    return Sam2Model.from_pretrained(SAM).eval()


def noise(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(0))


def test_dino(pretrained):
    pixels = noise(2, 3, 70, 112)
    expected = Dinov2Model.from_pretrained(DINO).eval()(pixels).last_hidden_state[:, 1:]
    torch.testing.assert_close(dino.encode(pretrained.dino, pixels).flatten(1, 2), expected, atol=2e-3, rtol=0)


def test_hiera(pretrained, sam):
    pixels = noise(1, 3, 96, 256)
    fine, middle, tokens = (m.transpose(0, 1) for m in sam.get_image_features(pixels).fpn_hidden_states)
    expected = tokens + sam.no_memory_embedding, middle, fine
    for ours, theirs in zip(hiera.encode(pretrained.sam_encoder, pixels), expected, strict=True):
        torch.testing.assert_close(ours.flatten(1, 2), theirs, atol=2e-3, rtol=0)


def test_decoder(pretrained, sam):
    maps = noise(1, 64, 64, 256) / 3, noise(1, 128, 128, 64) / 3, noise(1, 256, 256, 32) / 3
    points, inside = torch.tensor([[[10.0, 50.0], [30.0, 7.0]]]), torch.tensor([[True, False]])
    expected = sam(
        image_embeddings=[m.permute(0, 3, 1, 2) for m in reversed(maps)],
        input_points=points.flip(-1)[None] * 16 - 0.5,
        input_labels=inside[None].long(),
    )
    weights = pretrained.sam_decoder
    masks, quality = decoder.own_masks(weights, *decoder.decode(weights, maps, points, inside))
    torch.testing.assert_close(masks[:, 1:], expected.pred_masks[0], atol=2e-3, rtol=0)
    torch.testing.assert_close(quality[:, 1:], expected.iou_scores[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("groups, queries, keys", [(2, 1100, 1100), (300, 16, 64), (40, 196, 196)])
def test_attention_is_the_same_in_either_precision(groups, queries, keys):
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(groups, count, 8, generator=generator).bfloat16() for count in (queries, keys, keys)]
    assert torch.allclose(attention(*inputs).float(), attention(*(t.float() for t in inputs)), atol=0.04)
