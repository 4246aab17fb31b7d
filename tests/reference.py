"""Slow, literal versions of what the library does quickly. They share no code with it."""

from dataclasses import dataclass, field

import numpy as np
from scipy.integrate import solve_ivp


@dataclass
class Problem:
    eta: float
    times: list
    weights: list
    R: np.ndarray = field(default_factory=lambda: np.ones(1))
    q: np.ndarray = field(default_factory=lambda: np.ones((1, 1)))
    sigma_B2: np.ndarray = field(default_factory=lambda: np.zeros(1))
    sigma_J2: float = 0.0
    sigma_A2: float = 0.0
    students: int = 1


def random_teachers(rng, K):
    vectors = rng.standard_normal((K + 1, K + 3)) + 0.8
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    gram = vectors @ vectors.T
    gram = (gram + gram.T) / 2
    np.fill_diagonal(gram, 1)
    return gram[0, 1:], gram[1:, 1:]


def _follow(problem, advance):
    """The state is r, l², two students' overlap, each r_Bk, and each snapshot's Q."""
    K, count = len(problem.R), len(problem.times)
    state = np.concatenate([[0, 1, 0], np.zeros(K + count)])
    r, r_B, own, Q = (
        np.zeros(count),
        np.zeros((count, K)),
        np.zeros(count),
        np.zeros((count, count)),
    )
    now = 0
    for k, time in enumerate(problem.times):
        state, now = advance(state, now, time, r_B), time
        r[k], r_B[k], own[k] = state[0], state[3 : 3 + K], state[1]
        state[3 + K + k] = state[2] + (state[1] - state[2]) / problem.students
        Q[k, : k + 1] = Q[: k + 1, k] = state[3 + K : 4 + K + k]
    C = np.array(problem.weights)
    l2 = C @ Q @ C
    noise = problem.sigma_A2 + C @ C * problem.sigma_J2 / problem.students
    return {
        "r": C @ r,
        "r_B": C @ r_B.mean(axis=1),
        "l2": l2,
        "Q": Q[0, -1] if problem.students == 1 else state[2],
        "l2_first": own[0],
        "l2_last": own[-1],
        "error": 1 - 2 * C @ r + l2 + noise,
    }


def _rates(problem, state, snapshots, k, fourth_moment):
    """T Eqs. 21–27 and E Eqs. 29–35, while teacher k gives the examples."""
    K, eta = len(problem.R), problem.eta
    r, l2, between, r_B, Q = state[0], state[1], state[2], state[3 : 3 + K], state[3 + K :]

    def square(overlap, noise):
        missed = fourth_moment * (1 - 2 * r_B[k] + overlap)
        return 2 * eta * (r_B[k] - overlap) + eta**2 * (missed + problem.sigma_B2[k] + noise)

    first = [eta * (problem.R[k] - r), square(l2, problem.sigma_J2), square(between, 0)]
    return np.concatenate([first, eta * (problem.q[k] - r_B), eta * (snapshots[:, k] - Q)])


def _mean_rates(problem, state, snapshots, fourth_moment):
    each = [_rates(problem, state, snapshots, k, fourth_moment) for k in range(len(problem.R))]
    return np.mean(each, axis=0)


def integrate(problem):
    """The papers' differential equations, solved numerically."""

    def advance(state, start, stop, snapshots):
        if start == stop:
            return state
        return solve_ivp(
            lambda _, y: _mean_rates(problem, y, snapshots, 1),
            (start, stop),
            state,
            method="DOP853",
            rtol=1e-13,
            atol=1e-14,
        ).y[:, -1]

    return _follow(problem, advance)


def step_the_means(problem, N, order="in-turn", inputs="gaussian"):
    """The means at finite N, one example at a time."""
    fourth_moment = 1 + 2 / N if inputs == "gaussian" else 1

    def advance(state, start, stop, snapshots):
        for step in range(round(start * N), round(stop * N)):
            if order == "random":
                rates = _mean_rates(problem, state, snapshots, fourth_moment)
            else:
                rates = _rates(problem, state, snapshots, step % len(problem.R), fourth_moment)
            state = state + rates / N
        return state

    return _follow(problem, advance)


def plain_runs(rng, runs, N, eta, steps, R_B, K, noise):
    """The E paper's algorithm with independent sign-flip teachers, for two equal brothers."""
    A, J = rng.standard_normal((2, runs, N))
    B = A * np.where(rng.random((K, runs, N)) < (1 + R_B) / 2, 1, -1)
    brothers = []
    for step in range(steps[1]):
        if step == steps[0]:
            brothers.append(J)
        x = rng.standard_normal((runs, N)) / np.sqrt(N)
        taught = (B[step % K] * x).sum(axis=1) + np.sqrt(noise) * rng.standard_normal(runs)
        own = (J * x).sum(axis=1) + np.sqrt(noise) * rng.standard_normal(runs)
        J = J + eta * (taught - own)[:, None] * x
    V = (brothers[0] + J) / 2
    pairs = {"r": (A, V), "l2": (V, V), "Q": (brothers[0], J), "r_B": (B.mean(axis=0), V)}
    return {name: (left * right).mean(axis=1) for name, (left, right) in pairs.items()}
