"""A few groups of components that stand for a whole spectrum. See docs/theory.md.

A group has a variance λ/N, a size (its number of components) and a share of the teacher's squared
length. The exact mean is linear in size·variance and in the share. All else is a smooth function
of ln λ, so a few well-chosen variances, the nodes of a Gauss quadrature, can stand for many.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ensemble_repro.kinds.numeric import Array
from ensemble_repro.learning.spectra import Spectra

# How many variances (nodes) stand for a decade. These are tried in turn until two answers agree.
NODES = 8, 12, 20, 40, 80, 160, 320
ROUGH_NODES = 6  # for a rough answer, which is not checked
FEW_GROUPS = 256  # up to here, following the whole spectrum is quicker than two coarser tries


@dataclass(frozen=True, eq=False)
class Groups:
    """Components in groups of equal variance. Those that never vary are left out."""

    variances: Array  # λ/N, in ascending order within a whole spectrum
    sizes: Array  # how many components each stands for
    shares: Array  # the squared length of the teacher's part in each

    def __len__(self) -> int:
        return len(self.variances)


@lru_cache(maxsize=8)
def whole_spectrum(spectra: Spectra, N: int) -> Groups:
    """Group only those components whose variances are equal."""
    variances, group = np.unique(spectra.variances(N) / N, return_inverse=True)
    sizes, shares = np.bincount(group), np.bincount(group, spectra.teacher_shares(N))
    varies = variances > 0
    return Groups(variances[varies], sizes[varies].astype(float), shares[varies])


def nodes_to_try(whole: Groups, is_rough: bool) -> list[float]:
    """List the numbers of nodes per decade to try in turn. inf means the whole spectrum."""
    if len(whole) <= FEW_GROUPS:
        return [math.inf]
    return [ROUGH_NODES] if is_rough else [*NODES, math.inf]


@lru_cache(maxsize=32)
def condensed(whole: Groups, nodes: float) -> Groups:
    """Replace each crowded decade by `nodes` groups with its sizes, and as many with its shares."""
    # The largest variance is alone in decade 0, so the edge of stability stays where it is.
    decades = np.ceil(np.log10(whole.variances[-1]) - np.log10(whole.variances))
    kept: list[tuple[float, float, float]] = []  # each new group's variance, size and share
    for decade in reversed(np.unique(decades)):
        band = np.flatnonzero(decades == decade)
        variances, sizes, shares = whole.variances[band], whole.sizes[band], whole.shares[band]
        if len(band) <= 2 * nodes:
            kept += zip(variances, sizes, shares, strict=True)
            continue
        for variance, weight in _gauss_rule(variances, sizes * variances, int(nodes)):
            kept.append((variance, weight / variance, 0.0))
        if shares.any():
            for variance, weight in _gauss_rule(variances, shares, int(nodes)):
                kept.append((variance, 0.0, weight))
    return Groups(*np.ascontiguousarray(np.transpose(kept)))


def _gauss_rule(variances: Array, weights: Array, nodes: int) -> Array:
    """Find `nodes` rows (variance, weight) that give the same Σ weight·f(ln λ) for any smooth f."""
    x = np.log(variances / variances[0])  # polynomials in x of degree < 2·nodes come out exactly
    # Lanczos's iteration builds a tridiagonal matrix. Its eigenvalues are the new x, and its
    # eigenvectors' first entries, squared, are their shares of the weight (Golub and Welsch, 1969).
    vector, earlier = np.sqrt(weights / weights.sum()), np.zeros(len(x))
    diagonal, off_diagonal, length = [], [], 0.0
    for _ in range(nodes):
        following = x * vector - length * earlier  # x·vector, made orthogonal to the last two
        diagonal.append(following @ vector)
        following -= diagonal[-1] * vector
        length = float(np.linalg.norm(following))
        off_diagonal.append(length)
        if length < 1e-12:  # all the weight lies on fewer variances than there are nodes
            break
        earlier, vector = vector, following / length
    x_of_nodes, vectors = np.linalg.eigh(np.diag(diagonal) + np.diag(off_diagonal[:-1], -1))
    new_variances = variances[0] * np.exp(np.clip(x_of_nodes, 0, x[-1]))
    return np.column_stack([new_variances, weights.sum() * vectors[0] ** 2])
