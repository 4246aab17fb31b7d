"""Specs and short cuts for the tests of `repro check`."""

import json
from contextlib import nullcontext

import ensemble_repro as er
from ensemble_repro import api
from ensemble_repro.execution.session import session_with
from ensemble_repro.simulation import engines

FRESH = er.Resources(cache=False)


NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}


LEARNERS = {
    **{r: ("time-domain", {"rule": r, **NOISY}) for r in ("hebb", "perceptron", "adatron")},
    "committee": ("committee", {"K": 2, "M": 2, "R_0": 0.5, "sigma_B2": 0.1}),
}


def transient(model, parameters, **keys):
    spec = {"model": model, "parameters": {"eta": 1, **parameters}, "x": {"t": [0.5, 1, 2]}}
    return spec | {"panels": ["eps_g", "l"]} | keys


def outcomes(*specs, **changes):
    found = er.check(*specs, resources=FRESH, **changes).document()["specs"]
    return [(each["verdict"], each["reason"]) for each in found]


def verdicts(*specs, **changes):
    return [verdict for verdict, _ in outcomes(*specs, **changes)]


def command_verdicts(repro, *arguments, code):
    found = json.loads(repro("check", *arguments, "--json", "--no-cache", code=code).stdout)
    assert found["passed"] == (code == 0)
    return {spec["name"]: spec["verdict"] for spec in found["specs"]}, found


def spoil_the_simulation(monkeypatch, spoil):
    honest = engines._step_settings
    monkeypatch.setattr(engines, "_step_settings", lambda *arguments: spoil(honest, *arguments))


def spoil_the_rate(monkeypatch, factor):
    def spoil(honest, trajectory, lanes, *rest):
        return honest(trajectory, [lane._replace(eta=factor * lane.eta) for lane in lanes], *rest)

    spoil_the_simulation(monkeypatch, spoil)


def honest_and_spoilt(monkeypatch, spec, factor, **changes):
    """Give the verdicts with the right rate and a wrong one. One session solves the theory once."""
    monkeypatch.setattr(api, "session_with", lambda resources: nullcontext())
    with session_with(FRESH):
        honest = verdicts(spec, **changes)
        spoil_the_rate(monkeypatch, factor)
        return honest + verdicts(spec, **changes)
