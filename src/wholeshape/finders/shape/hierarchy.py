"""Segmentation by weighted aggregation (Sharon, Galun, Sharon, Basri and Brandt 2006).

The pixel graph is coarsened again and again, as in algebraic multigrid. Each level measures its aggregates' colour and
texture, and weakens the couplings between those that differ. A level's segments are its aggregates, carried back down
to the pixels. The rest of the package sees only the label images that `hierarchy` returns.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse
from skimage.measure import label

from wholeshape.core.jit import kernel
from wholeshape.finders.shape.thsv import Colours

Labels = NDArray[np.int32]
"""Height × width: each pixel's segment, numbered from 0. A segment is 4-connected."""

LEVELS = (6, 7, 8)  # at the working resolution these cut an object into about 20, 8 and 3 pieces
PIXEL_CONTRAST = 20.0  # α: neighbouring pixels are coupled by exp(-α · colour distance)
COLOUR_CONTRAST = 8.0  # the same for aggregates' mean colours; it compounds from level to level
TEXTURE_CONTRAST = 20.0  # the same for their spreads of colour at each finer level
SEED_SHARE = 0.2  # every node has at least this share of its coupling to seeds
WEAK_LINK = 0.2  # an interpolation weight below this share of the node's strongest is pruned
SALIENT = 1e-6  # an aggregate whose outer coupling is this small beside its inner one stays whole...
SALIENT_AREA = 200  # ...unless it has too few pixels to be more than a speck
SURE = 0.85  # sharpening snaps a membership above this to 1, and one below its complement to 0
CRUMB = 12  # pieces of fewer pixels join the nearest segment
VALUE = 0.5  # shading changes the value within one object, so it counts for less than hue and saturation


@dataclass(frozen=True)
class Aggregates:
    """One level's graph. `coupling` has no diagonal; `inner` is the coupling inside each node."""

    coupling: sparse.csr_array
    inner: NDArray[np.float64]
    area: NDArray[np.float64]
    colour: NDArray[np.float64]
    texture: NDArray[np.float64]
    """Nodes × finer levels: the mean variance of colour among the parts at that level."""

    @property
    def saliency(self) -> NDArray[np.float64]:
        """Outer over inner coupling: small for an aggregate that stands out."""
        return self.coupling.sum(1) / np.maximum(self.inner, 1e-300)


def hierarchy(colours: Colours) -> list[Labels]:
    """The image's segments at three levels, from fine to coarse."""
    nodes, interpolations = _pixel_graph(colours), []
    for _ in range(max(LEVELS)):
        interpolations.append(_interpolation(nodes))
        nodes = _coarsen(nodes, interpolations[-1])
    return [_connected(_sharpen(interpolations[:level]).reshape(colours.shape[:2])) for level in LEVELS]


def _pixel_graph(colours: Colours) -> Aggregates:
    height, width = colours.shape[:2]
    count = height * width
    colour = colours.reshape(count, 3).astype(np.float64) * [1, 1, VALUE]
    index = np.arange(count, dtype=np.int32).reshape(height, width)
    first = np.concatenate([index[:, :-1].ravel(), index[:-1].ravel()])
    second = np.concatenate([index[:, 1:].ravel(), index[1:].ravel()])
    ones = sparse.csr_array((np.ones(2 * len(first)), (np.r_[first, second], np.r_[second, first])), (count, count))
    _weaken(ones.indptr, ones.indices, ones.data, colour, PIXEL_CONTRAST)
    return Aggregates(ones, np.zeros(count), np.ones(count), colour, np.zeros((count, 0)))


def _interpolation(nodes: Aggregates) -> sparse.csr_array:
    """P, nodes × seeds: each node's share in the aggregates of the next level. Rows sum to 1."""
    graph = nodes.coupling
    seeds = (nodes.saliency < SALIENT) & (nodes.area > SALIENT_AREA)
    _add_seeds(graph.indptr, graph.indices, graph.data, np.argsort(-nodes.area, kind="stable"), seeds, SEED_SHARE)
    columns = (np.cumsum(seeds) - 1).astype(np.int32)
    shares = _shares(graph.indptr, graph.indices, graph.data, seeds, columns, WEAK_LINK)
    return sparse.csr_array(shares, (len(seeds), int(seeds.sum())))


def _coarsen(nodes: Aggregates, interpolation: sparse.csr_array) -> Aggregates:
    """PᵀWP, weakened where the new aggregates differ in colour or texture."""
    gather = interpolation.T.tocsr()
    area = gather @ nodes.area
    measures = np.column_stack([nodes.colour, nodes.texture, np.einsum("ij,ij->i", nodes.colour, nodes.colour)])
    means = gather @ (measures * nodes.area[:, None]) / area[:, None]
    colour, texture = means[:, :3].copy(), means[:, 3:]
    texture[:, -1] = np.maximum(texture[:, -1] - np.einsum("ij,ij->i", colour, colour), 0)
    graph = gather @ (nodes.coupling @ interpolation)
    inner = gather @ nodes.inner + graph.diagonal()
    _weaken(graph.indptr, graph.indices, graph.data, colour, COLOUR_CONTRAST)
    _weaken(graph.indptr, graph.indices, graph.data, np.sqrt(texture), TEXTURE_CONTRAST)
    return Aggregates(graph, inner, area, colour, texture)


def _sharpen(interpolations: list[sparse.csr_array]) -> NDArray[np.int32]:
    """Each pixel's aggregate at the last level. Memberships that are nearly sure are made so on the way down."""
    member = sparse.eye_array(interpolations[-1].shape[1], format="csr")
    for interpolation in reversed(interpolations):
        member = interpolation @ member
        best = _snap(member.indptr, member.indices, member.data, SURE)
        member.eliminate_zeros()
    return best


def _connected(aggregate: NDArray[np.int32]) -> Labels:
    pieces = label(aggregate, background=-1, connectivity=1)
    crumbs = np.bincount(pieces.ravel())[pieces] < CRUMB
    if crumbs.any() and not crumbs.all():
        nearest = ndimage.distance_transform_cdt(crumbs, "taxicab", return_distances=False, return_indices=True)
        pieces = label(pieces[tuple(nearest)], connectivity=1)
    return (pieces - 1).astype(np.int32)


@kernel()
def _weaken(starts: NDArray, columns: NDArray, weights: NDArray, measures: NDArray, contrast: float) -> None:
    """Multiply each coupling by exp(-contrast · distance between the two nodes' measures), and clear the diagonal."""
    for i in range(len(starts) - 1):
        for k in range(starts[i], starts[i + 1]):
            square = 0.0
            for m in range(measures.shape[1]):
                square += (measures[i, m] - measures[columns[k], m]) ** 2
            weights[k] *= np.exp(-contrast * np.sqrt(square)) if columns[k] != i else 0.0


@kernel()
def _add_seeds(
    starts: NDArray, columns: NDArray, weights: NDArray, order: NDArray, seeds: NDArray, share: float
) -> None:
    for i in order:
        total = to_seeds = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += weights[k]
            to_seeds += weights[k] * seeds[columns[k]]
        seeds[i] |= to_seeds <= share * total


@kernel()
def _shares(
    starts: NDArray, columns: NDArray, weights: NDArray, seeds: NDArray, numbers: NDArray, weak: float
) -> tuple[NDArray, NDArray, NDArray]:
    """The CSR arrays of P: a seed is its own aggregate, and other nodes follow their couplings to seeds."""
    shares = np.empty(len(weights) + len(seeds))
    owners, ends, n = np.empty(len(shares), np.int32), np.zeros(len(seeds) + 1, np.int32), 0
    for i in range(len(seeds)):
        if seeds[i]:
            shares[n], owners[n] = 1.0, numbers[i]
            n += 1
        else:
            strongest = total = 0.0
            for k in range(starts[i], starts[i + 1]):
                strongest = max(strongest, weights[k] * seeds[columns[k]])
            for k in range(starts[i], starts[i + 1]):
                if seeds[columns[k]] and weights[k] >= weak * strongest:
                    shares[n], owners[n] = weights[k], numbers[columns[k]]
                    total += weights[k]
                    n += 1
            for k in range(ends[i], n):
                shares[k] /= total
        ends[i + 1] = n
    return shares[:n].copy(), owners[:n].copy(), ends


@kernel()
def _snap(starts: NDArray, columns: NDArray, shares: NDArray, sure: float) -> NDArray[np.int32]:
    """Drop each row's doubtful shares, in place, so that the rest sum to 1. Returns each row's largest column."""
    best = np.empty(len(starts) - 1, np.int32)
    for i in range(len(best)):
        top, total = starts[i], 0.0
        for k in range(starts[i], starts[i + 1]):
            top = k if shares[k] > shares[top] else top
        for k in range(starts[i], starts[i + 1]):
            shares[k] *= k == top or shares[k] >= 1 - sure
            total += shares[k]
        for k in range(starts[i], starts[i + 1]):
            shares[k] /= total
        best[i] = columns[top]
    return best
