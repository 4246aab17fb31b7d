"""The groups that stand for a large spectrum, against the recursion of every component."""

from math import inf

import numpy as np
import pytest

import ensemble_repro as er
from ensemble_repro.kinds import limits
from ensemble_repro.theories.regression import groups, mean

# Very large batches with momentum, whose components oscillate.
OSCILLATING = {"N": 3000, "spectrum": 0.3, "batch": 300_000, "momentum": 0.99, "eta": 300, "l_0": 0}


def eps_g(**given):
    return er.theory("regression", **given)["eps_g"]


@pytest.fixture
def whole(monkeypatch):
    """Computes with every component."""

    def compute(**given):
        with monkeypatch.context() as patch:
            patch.setattr(groups, "NODES", ())
            return eps_g(**given)

    return compute


@pytest.fixture
def followed(monkeypatch):
    """Lists the number of groups in each try."""
    counts = []

    class Counted(mean.Student):
        def __init__(self, one, groups, progress):
            counts.append(len(groups))
            super().__init__(one, groups, progress)

    monkeypatch.setattr(mean, "Student", Counted)
    return counts


def random_setting(rng):
    N, batch = int(rng.integers(500, 3000)), int(rng.choice([4, 32, 1000]))
    momentum, t = rng.choice([0, 0.5, 0.95]), int(rng.integers(3, 1000)) * batch / N
    spectra = [rng.uniform(-1, 3), rng.lognormal(0, 3, N).tolist(), rng.exponential(1, N).tolist()]
    sparse = [1.0, *(rng.random(N - 1) < 0.003).astype(float)]
    brothers = [
        {"t": t},
        {"t": inf, "K": 3, "dt": t / 5},
        {"t_end": t, "K": 4, "schedule": "cosine", "tau": t},
        {"t_end": t, "K": inf},
        {"t_end": rng.choice([t, inf]), "K": inf, "ema_time": t / 10},
        {"t_end": t, "K": 5, "weights": "optimal"},
    ]
    return brothers[rng.integers(6)] | {
        "N": N,
        "batch": batch,
        "momentum": momentum,
        "spectrum": spectra[rng.integers(3)],
        "teacher_spectrum": [*spectra, sparse][rng.integers(4)],
        "eta": (1 - momentum) * 10 ** rng.uniform(-1, np.log10(batch)),
        "sigma_B2": rng.choice([0, 0.1]),
        "weight_decay": rng.choice([0, 0.05]),
        "l_0": rng.choice([0, 1]),
    }


@pytest.mark.parametrize("seed", range(40))
def test_groups_give_the_error_of_the_whole_spectrum(seed, whole):
    given = random_setting(np.random.default_rng(seed))
    assert eps_g(**given) == pytest.approx(whole(**given), rel=1e-8, abs=0)


def test_oscillating_components_get_more_groups(whole, followed):
    given = OSCILLATING | {"t": np.array([1, 100]) * 100}
    found = eps_g(**given)
    assert len(followed) > 3
    assert found == pytest.approx(whole(**given), rel=1e-8, abs=0)
    assert found[0] == pytest.approx(eps_g(**given | {"t": 100}), rel=1e-14, abs=0)


def test_more_groups_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr(limits, "COMPONENT_STEPS", 15_000)
    monkeypatch.setattr(limits, "THEORY_TERMS", inf)
    assert eps_g(**OSCILLATING | {"momentum": 0}, t=1e4) < 1
    with pytest.raises(er.InputError, match="past the limit of 15,000"):
        eps_g(**OSCILLATING, t=1e4)


def test_the_largest_variance_alone_can_make_the_student_diverge(whole):
    spectrum = [1.0, *np.linspace(0.2, 0.9999, 1999)]
    edge = 2 * sum(spectrum)  # where a step overshoots in the first component
    given = {"N": 2000, "spectrum": spectrum, "batch": 10**6, "t": inf, "sigma_B2": 0.1}
    rates = edge * np.array([0.99, 1.00001])
    assert eps_g(eta=rates, **given) == pytest.approx([whole(eta=rates[0], **given), inf])
    late = given | {"t": 10_000 * 10**6 / 2000, "eta": 1.001 * edge}
    assert eps_g(**late) == pytest.approx(whole(**late), rel=1e-8)


@pytest.mark.parametrize(
    "brothers",
    [
        {"K": inf, "t_end": 1},
        {"K": inf, "t_end": inf, "ema_time": 1e7},
        {"K": 3, "t": inf, "dt": 1e8},
    ],
)
def test_a_large_spectrum_needs_few_groups(brothers, followed):
    given = {"N": 100_000, "spectrum": 3, "batch": 32, "momentum": 0.9, "sigma_B2": 0.1}
    assert eps_g(eta=0.3, l_0=0, **given, **brothers) < 0.55
    assert 0 < max(followed) < 400


@pytest.mark.parametrize("K", [3, inf])
def test_more_points_times_groups_than_the_memory_holds_are_done_in_parts(K, monkeypatch):
    given = {"N": 50, "spectrum": 1, "eta": 0.5, "K": K, "t_end": np.arange(1.0, 8)}
    at_once, rows, start = eps_g(**given), [], mean.Student.start

    def counted(student, steps, *weights, **more):
        rows.append(steps.shape[1])
        return start(student, steps, *weights, **more)

    monkeypatch.setattr(limits, "MEMORY_BYTES", 10_000)
    monkeypatch.setattr(mean, "NUMBERS_AT_ONCE", 2 * given["N"])
    monkeypatch.setattr(mean.Student, "start", counted)
    assert eps_g(**given) == pytest.approx(at_once, rel=1e-12)
    assert len(rows) > 1
    assert max(rows) <= 2


def test_even_rough_groups_keep_the_largest_variance_and_both_totals():
    variances, shares = np.linspace(0.001, 1, 1000), np.linspace(1, 0, 1000)
    few = groups.condensed(groups.Groups(variances, np.ones(1000), shares), groups.ROUGH_NODES)
    assert len(few) < 50
    assert few.sizes[few.variances == 1].sum() == 1
    assert [few.sizes @ few.variances, few.shares.sum()] == pytest.approx([500.5, 500])


def test_a_spectrum_of_a_few_hundred_components_is_followed_only_once(followed):
    eps_g(N=200, spectrum=1.5, eta=0.5, t=1)
    assert followed == [200]
