"""Whether the curves of the papers' figures follow the papers' own equations."""

import math
from dataclasses import fields

from ensemble_repro.models import Point
from ensemble_repro.spec.points.sweeps import theory_points
from ensemble_repro.spec.spec import Spec
from ensemble_repro.theories.papers import EnsembleTeachers, TimeDomain


def wrong_curve(spec: Spec) -> str:
    """Say where one of the papers' figures differs from their equations, or else give ""."""
    equation = _time_domain if spec.model_name == "time-domain" else _ensemble_teachers
    for points in theory_points(spec):
        for name, curve in spec.all_observables.theory(spec.observables, points).items():
            for row, point in enumerate(points.rows()):
                in_paper = equation(point)[name]
                if not math.isclose(curve[row], in_paper, rel_tol=1e-9, abs_tol=1e-12):
                    return (
                        f"at {points.place(row)}, the curve of {name} is {curve[row]:.10g}, "
                        f"and the paper's equation gives {in_paper:.10g}"
                    )
    return ""


def _time_domain(point: Point) -> dict[str, float]:
    """Compute what the time-domain paper plots at this point, from its own equations."""
    paper = TimeDomain(point["eta"], point["sigma_B2"], point["sigma_J2"])
    t, K = point["t"], point["K"]
    if t == math.inf:  # the figures of the steady state
        return {"eps_g": paper.steady_eps_g(K)}
    if K == 1:  # those of one student
        return {"l": math.sqrt(paper.l2(t)), "R": paper.R(t)}
    times = t, t + point["dt"]  # those of two brothers with equal weights
    return {"eps_g": paper.eps_g(times, C=(0.5, 0.5)), "q": paper.q(*times)}


def _ensemble_teachers(point: Point) -> dict[str, float]:
    paper = EnsembleTeachers(**{each.name: point[each.name] for each in fields(EnsembleTeachers)})
    t = point["t"]
    errors = {"eps_g": paper.eps_Jg(t), "eps_B": paper.eps_Bg()}
    return errors | {"R_J": paper.R_J(t), "l": math.sqrt(paper.l2(t))}
