"""SAM 2.1's prompt encoder and mask decoder, on a window of any size.

The reference in transformers gives the same numbers. It projects every image token for each prompt; with so few
prompt tokens it is twice as cheap to fold those projections into the prompt's side, which is done here.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from wholeshape.finders.learned.backbones.weights import Weights

HEADS = 8
LAYERS = 2
NATIVE_SIDE = 64  # tokens: the position code's unit of length
EPS = 1e-5
QUALITY, MASKS = 1, slice(2, 6)  # places among the output tokens


def decode(sam: Weights, maps: tuple[Tensor, Tensor, Tensor], points: Tensor, inside: Tensor) -> tuple[Tensor, Tensor]:
    """Answer B prompts of P points each.

    `maps` are the encoder's, B × H × W × C or with one row for all. `points` is B × P × (y, x) in tokens from the
    window's corner, and `inside` says which are on the object. Returns the output tokens, B × T × 256, and a pixel
    embedding, B × 4H × 4W × 32: a mask's logits are the product of this with a `head` of its token.
    """
    w, prompt = sam / "mask_decoder", sam / "prompt_encoder"
    count, (height, width) = len(points), maps[0].shape[1:3]
    places = torch.cartesian_prod(*(torch.arange(n, device=points.device) + 0.5 for n in (height, width)))
    where = _position_code(prompt, places).to(maps[0].dtype)
    outputs = torch.cat([w["obj_score_token.weight"], w["iou_token.weight"], w["mask_tokens.weight"]])
    clicks = _position_code(prompt, points).to(where.dtype) + prompt["point_embed.weight"][inside.long()]
    end = prompt["not_a_point_embed.weight"]
    asked = torch.cat([outputs.expand(count, -1, -1), clicks, end.expand(count, -1, -1)], 1)

    tokens, image = asked, maps[0].flatten(1, 2) + prompt["no_mask_embed.weight"]
    for index in range(LAYERS):
        layer, placed = w / "transformer.layers" / index, image + where
        own = _self_attention(layer / "self_attn", tokens + asked if index else tokens, tokens)
        tokens = layer.norm("layer_norm1", tokens + own if index else own, EPS)
        seen = _token_to_image(layer / "cross_attn_token_to_image", tokens + asked, placed, image)
        tokens = layer.norm("layer_norm2", tokens + seen, EPS)
        thought = layer.linear("mlp.proj_out", layer.linear("mlp.proj_in", tokens).relu())
        tokens = layer.norm("layer_norm3", tokens + thought, EPS)
        told = _image_to_token(layer / "cross_attn_image_to_token", placed, tokens + asked, tokens)
        image = layer.norm("layer_norm4", image + told, EPS)
    seen = _token_to_image(w / "transformer.final_attn_token_to_image", tokens + asked, image + where, image)
    tokens = w.norm("transformer.layer_norm_final_attn", tokens + seen, EPS)

    pixels = _doubled(w / "upscale_conv1", image.unflatten(1, (height, width)), maps[1])
    pixels = _doubled(w / "upscale_conv2", F.gelu(w.norm("upscale_layer_norm", pixels)), maps[2])
    return tokens, F.gelu(pixels)


def head(w: Weights, token: Tensor) -> Tensor:
    """One of the decoder's three-layer perceptrons."""
    return w.linear("proj_out", w.linear("layers.0", w.linear("proj_in", token).relu()).relu())


def own_masks(sam: Weights, tokens: Tensor, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """SAM's four masks as logits, B × 4 × 4H × 4W, and the IoU that it expects of each."""
    heads = sam / "mask_decoder.output_hypernetworks_mlps"
    kernels = torch.stack([head(heads / i, token) for i, token in enumerate(tokens[:, MASKS].unbind(1))], 1)
    quality = head(sam / "mask_decoder.iou_prediction_head", tokens[:, QUALITY]).sigmoid()
    return torch.einsum("bkc,bhwc->bkhw", kernels, pixels), quality


def _position_code(prompt: Weights, places: Tensor) -> Tensor:
    """In float32 whatever the weights' type: the angles run to many turns."""
    frequencies = prompt["shared_embedding.positional_embedding"].float()
    angles = (2 * places.flip(-1) / NATIVE_SIDE - 1) @ frequencies * (2 * math.pi)
    return torch.cat([angles.sin(), angles.cos()], -1)


def _heads(w: Weights, name: str, tokens: Tensor) -> Tensor:
    """B × T × 256 to B × heads × T × width."""
    return w.linear(name, tokens).unflatten(-1, (HEADS, -1)).transpose(1, 2)


def _by_head(weight: Tensor) -> Tensor:
    return weight.unflatten(0, (HEADS, -1))


def _self_attention(w: Weights, keys: Tensor, values: Tensor) -> Tensor:
    out = F.scaled_dot_product_attention(
        _heads(w, "q_proj", keys), _heads(w, "k_proj", keys), _heads(w, "v_proj", values)
    )
    return w.linear("o_proj", out.transpose(1, 2).flatten(2))


def _match(folded: Tensor, placed: Tensor) -> Tensor:
    """B × heads × T × places. In this order of factors the image's gradient comes out in the image's own layout."""
    return (placed @ folded.flatten(1, 2).mT).mT.unflatten(1, (HEADS, -1))


def _token_to_image(w: Weights, tokens: Tensor, placed: Tensor, image: Tensor) -> Tensor:
    """The tokens attend to the image. The keys' bias is the same for every place, so the softmax drops it."""
    queries = _heads(w, "q_proj", tokens)
    folded = torch.einsum("bhtd,hdc->bhtc", queries * queries.shape[-1] ** -0.5, _by_head(w["k_proj.weight"]))
    gathered = _match(folded, placed).softmax(-1).flatten(1, 2) @ image
    values = torch.einsum("bhtc,hdc->bthd", gathered.unflatten(1, (HEADS, -1)), _by_head(w["v_proj.weight"]))
    return w.linear("o_proj", values.flatten(2) + w["v_proj.bias"])


def _image_to_token(w: Weights, placed: Tensor, keys: Tensor, tokens: Tensor) -> Tensor:
    """The image attends to the tokens. Each head's attention sums to one, which carries the output's bias."""
    keys = _heads(w, "k_proj", keys)
    keys = keys * keys.shape[-1] ** -0.5
    folded = torch.einsum("bhtd,hdc->bhtc", keys, _by_head(w["q_proj.weight"]))
    logits = _match(folded, placed) + keys @ _by_head(w["q_proj.bias"])[..., None]
    values = torch.einsum("bhtd,hdc->bhtc", _heads(w, "v_proj", tokens), _by_head(w["o_proj.weight"].T))
    return logits.softmax(2).flatten(1, 2).mT @ (values + w["o_proj.bias"] / HEADS).flatten(1, 2)


def _doubled(w: Weights, x: Tensor, skip: Tensor) -> Tensor:
    """A transposed 2×2 convolution, plus the finer map."""
    batch, height, width, _ = x.shape
    cells = F.linear(x, w["weight"].permute(2, 3, 1, 0).flatten(0, 2), w["bias"].repeat(4))
    finer = skip.reshape(-1, height, 2, width, 2 * skip.shape[-1])
    return (finer + cells.view(batch, height, width, 2, -1).transpose(2, 3)).reshape(batch, 2 * height, 2 * width, -1)
