"""The limit of a residual keeps its promise about false alarms."""

import numpy as np
import pytest
from checking import NOISY, transient
from scipy import stats

import ensemble_repro as er
from ensemble_repro.checks import statistics


def test_skewed_runs_raise_no_more_false_alarms_than_gaussian_ones():
    """Without the correction, five times the stated share of these samples is past the limit."""
    samples = np.exp(np.random.default_rng(0).normal(-0.125, 0.5, (200_000, 32)))
    mean, stderr = samples.mean(axis=1), samples.std(axis=1, ddof=1) / 32**0.5
    limit = statistics.threshold(32, 1)
    assert (abs(statistics.residual(mean, stderr, 1, 0)) > limit).mean() < statistics.FALSE_ALARMS
    assert (abs(mean - 1) / stderr > limit).mean() > 4 * statistics.FALSE_ALARMS


def test_the_chance_of_any_false_alarm_does_not_grow_with_the_comparisons():
    commands, comparisons = 5000, 200
    residuals = abs(np.random.default_rng(0).standard_t(31, (commands, comparisons))).max(axis=1)
    assert (residuals > statistics.threshold(32, comparisons)).mean() < 3 * statistics.FALSE_ALARMS
    assert (residuals > statistics.threshold(32, 1)).mean() > 100 * statistics.FALSE_ALARMS


def test_the_limit_counts_the_comparisons_of_the_whole_command():
    spec = transient("time-domain", NOISY, simulation={"N": 100})
    found = er.check(spec, spec | {"panels": ["eps_g"]}).document()
    assert found["comparisons"] == 9
    limits = [point["limit"] for each in found["specs"] for point in each["points"]]
    assert limits == pytest.approx([stats.t.isf(0.001 / 2 / 9, 31)] * 6)
