"""Sign rules, schedules and committees, written out literally. They share no code with the library.

The differential equations follow the whole Gram matrix of teachers, students and snapshots.
"""

from dataclasses import dataclass, field
from itertools import pairwise, product
from math import asin, pi, sqrt

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import erf

STEPS = {
    "gradient": lambda v, u: v - u,
    "hebb": lambda v, u: np.sign(v) + 0 * u,
    "perceptron": lambda v, u: (u * v <= 0) * np.sign(v),
    "adatron": lambda v, u: -u * (u * v < 0),
}


@dataclass
class Setup:
    rule: str
    eta: float
    times: list
    teachers: np.ndarray = field(default_factory=lambda: np.ones((2, 2)))  # A, then each B_k
    sigma_B2: tuple = (0.0,)
    sigma_J2: float = 0.0
    factor: object = lambda t: 1.0
    corners: tuple = ()
    weight_decay: float = 0.0
    l_0: float = 1.0
    R_0: float = 0.0
    students: int = 1
    own_examples: bool = False


def averages(rule, s_v, s_u, rho, rho_pair):
    """α, β, ⟨f²⟩ and ⟨f·f′⟩."""
    theta, w = np.arccos(rho), pi / 2 + asin(min(rho_pair, 1)) - 2 * asin(rho)
    if rule == "gradient":
        missed = s_v**2 - 2 * rho * s_v * s_u
        return 1, -1, missed + s_u**2, missed + rho_pair * s_u**2
    if rule == "hebb":
        return sqrt(2 / pi) / s_v, 0, 1, 1
    if rule == "perceptron":
        return 1 / (sqrt(2 * pi) * s_v), -1 / (sqrt(2 * pi) * s_u), theta / pi, w / (2 * pi)
    sine, pair_sine = np.sin(theta), sqrt(max(1 - rho_pair**2, 0))
    pair = s_u**2 * (rho_pair * w + pair_sine - 2 * rho * sine) / (2 * pi)
    return s_u * sine / (pi * s_v), -theta / pi, s_u**2 * (theta - rho * sine) / pi, pair


def _follow(gram, moving, rates, times, corners):
    """Integrates the Gram matrix, and adds a frozen copy of the moving vectors at each time."""
    now = 0.0
    for time in times:
        for start, stop in pairwise(sorted({now, time, *(c for c in corners if now < c < time)})):
            size, middle = len(gram), (start + stop) / 2

            def flat_rates(t, y, size=size, middle=middle):
                return rates(t + 1e-13 * (middle - t), y.reshape(size, size)).ravel()

            settings = {"method": "DOP853", "rtol": 1e-11, "atol": 1e-13}
            gram = solve_ivp(flat_rates, (start, stop), gram.ravel(), **settings).y[:, -1]
            gram = gram.reshape(size, size)
        kept = [*range(len(gram)), *moving]
        gram, now = gram[np.ix_(kept, kept)], time
    return gram


def integrate_rule(setup):
    """The Gram matrix of A and of every student at every time, brother after brother."""
    fixed = len(setup.teachers)
    students = list(range(fixed, fixed + setup.students))
    along = np.vstack([np.eye(fixed), np.eye(1, fixed).repeat(setup.students, 0)])
    along[fixed:] *= setup.l_0 * setup.R_0
    gram = along @ setup.teachers @ along.T
    gram[students, students] += setup.l_0**2 * (1 - setup.R_0**2)

    def rates(t, G):
        eta, J, other = setup.eta * setup.factor(t), students[0], students[-1]
        drift, source = np.zeros(G.shape), np.zeros(G.shape)
        for k, noise in enumerate(setup.sigma_B2, 1):
            s_v, s_u = sqrt(1 + noise), sqrt(G[J, J] + setup.sigma_J2)
            alpha, beta, gamma, pair = averages(
                setup.rule, s_v, s_u, G[k, J] / (s_v * s_u), G[J, other] / s_u**2
            )
            for s in students:
                drift[s, k] += eta * alpha
                drift[s, s] += eta * (beta - setup.weight_decay)
            for s, z in product(students, students):
                source[s, z] += eta**2 * (gamma if s == z else pair * (not setup.own_examples))
        return (drift @ G + G @ drift.T + source) / len(setup.sigma_B2)

    gram = _follow(gram, students, rates, setup.times, setup.corners)
    kept = [0, *range(fixed + setup.students, len(gram))]
    return gram[np.ix_(kept, kept)]


def integrate_committee(setup, K, M):
    """The Gram matrix of the teacher's units and of every brother's."""
    along = np.vstack([np.eye(M), np.eye(M)[np.arange(K) % M]])
    cosines = setup.R_0 * np.ones(K)
    along[M:] *= setup.l_0 * cosines[:, None]
    gram = along @ along.T + np.diag([0] * M + list(setup.l_0**2 * (1 - cosines**2)))
    units, signs = list(range(M, M + K)), np.array([1] * M + [-1] * K)

    def rates(t, C):
        eta, change = setup.eta * setup.factor(t), np.zeros(C.shape)
        for i in units:
            for a, sign in enumerate(signs):
                root = sqrt((1 + C[i, i]) * (1 + C[a, a]) - C[i, a] ** 2)
                three = (C[a] * (1 + C[i, i]) - C[i] * C[i, a]) / ((1 + C[i, i]) * root)
                change[i] += eta * sign * 2 / pi * three
            change[i] -= eta * setup.weight_decay * C[i]
        change += change.T
        for i, k in product(units, units):
            G, both = np.eye(2) + C[np.ix_([i, k], [i, k])], C[: M + K, [i, k]]
            narrowed = C[: M + K, : M + K] - both @ np.linalg.inv(G) @ both.T
            missed = signs @ two(narrowed) @ signs + setup.sigma_B2[0] + setup.sigma_J2
            change[i, k] += eta**2 * 2 / pi / sqrt(np.linalg.det(G)) * missed
        return change

    gram = _follow(gram, units, rates, setup.times, setup.corners)
    kept = [*range(M), *range(M + K, len(gram))]
    return gram[np.ix_(kept, kept)]


def two(C):
    """⟨g_a·g_b⟩."""
    return 2 / pi * np.arcsin(C / np.sqrt(np.outer(1 + C.diagonal(), 1 + C.diagonal())))


def sampled_vote(rng, gram, weights, truth_noise, noise, count):
    """How often the members of a Gram matrix outvote its first vector's noisy sign."""
    noisy = gram + np.diag([truth_noise] + [noise] * len(weights))
    signs = np.sign(rng.multivariate_normal(np.zeros(len(gram)), noisy, count, method="eigh"))
    return (1 - np.mean(signs[:, 0] * np.sign((signs[:, 1:] @ weights).round(12)))) / 2


def literal_runs(rng, setup, runs, N, units=None):
    """One teacher's students, or a committee of (K, M) `units`, on whole vectors.

    Returns the teacher as [run, unit, axis], and the snapshots as [run, brother, vector, axis].
    """
    K, M = units or (setup.students, 1)
    B = rng.standard_normal((runs, M, N))
    if units:
        B = np.linalg.qr(B.mT)[0].mT * sqrt(N)
    J = (
        rng.standard_normal((runs, K, N)) * sqrt(1 - setup.R_0**2)
        + setup.R_0 * B[:, np.arange(K) % M]
    )
    J, snapshots, examples = setup.l_0 * J, [], K if setup.own_examples else 1
    stops = [round(time * N) for time in setup.times]
    for step in range(stops[-1] + 1):
        snapshots += [J] * stops.count(step)
        x = rng.standard_normal((runs, examples, N)) / sqrt(N)
        fields, eta = (J * x).sum(axis=-1), setup.eta * setup.factor(step / N)
        teacher_noise = sqrt(setup.sigma_B2[0]) * rng.standard_normal((runs, examples))
        noise = sqrt(setup.sigma_J2) * rng.standard_normal((runs, 1 if units else K))
        if units:
            taught = erf((B * x).sum(axis=-1) / sqrt(2)).sum(axis=1, keepdims=True) + teacher_noise
            own = erf(fields / sqrt(2)).sum(axis=1, keepdims=True) + noise
            f = (taught - own) * sqrt(2 / pi) * np.exp(-(fields**2) / 2)
        else:
            f = STEPS[setup.rule]((B * x).sum(axis=-1) + teacher_noise, fields + noise)
        J = (1 - eta * setup.weight_decay / N) * J + eta * f[..., None] * x
    return B / sqrt(N), np.stack(snapshots, axis=1) / sqrt(N)


def schedules():
    """Each as the library's parameters, and as a `Setup`'s."""
    knots = [[0, 0], [0.01, 1.5], [1, 1], [1, 0.3], [2, 0.2]]

    def warm_up_and_steps(t):
        return np.interp(t, *np.transpose(knots[:3] if t < 1 else knots[3:]))

    return {
        "constant": ({}, {}),
        "power": (
            {"schedule": "power", "tau": 0.7, "power": 0.6},
            {"factor": lambda t: (1 + t / 0.7) ** -0.6},
        ),
        "linear": (
            {"schedule": "linear", "tau": 2.2},
            {"factor": lambda t: max(1 - t / 2.2, 0), "corners": (2.2,)},
        ),
        "cosine": (
            {"schedule": "cosine", "tau": 2.2},
            {"factor": lambda t: (1 + np.cos(pi * min(t, 2.2) / 2.2)) / 2, "corners": (2.2,)},
        ),
        "knots": ({"schedule": knots}, {"factor": warm_up_and_steps, "corners": (0.01, 1, 2)}),
    }
