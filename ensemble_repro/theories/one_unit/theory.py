"""What the integrated theory of one-unit students supports."""

import numpy as np

from ensemble_repro.learning.ensemble import Ensemble
from ensemble_repro.theories.base import INTEGRATION_TERMS, Theory, brother_count
from ensemble_repro.theories.ode.learners import Learners
from ensemble_repro.theories.one_unit import overlaps, saddles

VOTER_TERMS = 20_000  # what one brother in a vote counts towards the limit on the terms of theory


def _width(ensemble: Ensemble) -> int:
    """Estimate how many numbers the widest array holds for one point."""
    act_as_one = ensemble.teachers.are_alike or ensemble.is_least_squares
    teachers = 1 if act_as_one else ensemble.teachers.size
    nodes = 100 if np.any(ensemble.students > 1) else 0  # of the integral for students' vote
    # Each teacher and each brother needs about one state: a few scalars, and an axis per teacher.
    return (5 + teachers) * (teachers + brother_count(ensemble)) + nodes


def _terms(ensemble: Ensemble, size: int) -> float:
    """Estimate the work of `size` points, as a count of terms, so that too much can be refused."""
    brothers = brother_count(ensemble)
    is_sampled_vote = ensemble.keeps_members and brothers > 2  # its error is found by sampling
    each_point = VOTER_TERMS * brothers if is_sampled_vote else _width(ensemble)
    return size * each_point + INTEGRATION_TERMS * Learners(ensemble, size).count  # of integrations


ONE_UNIT = Theory(
    applies=lambda ensemble: bool(np.isinf(ensemble.N).all()) and not ensemble.machine.is_network,
    reads=("schedule", "rule_constants", "students", "own_examples", "inputs"),
    overlaps=overlaps.overlaps,
    points_at_once=lambda ensemble: 2**22 // _width(ensemble),
    terms=_terms,
    check=overlaps.check,
    members=overlaps.members,
    unstable_rests=saddles.unstable_rests,
    caution=saddles.CAUTION,
)
