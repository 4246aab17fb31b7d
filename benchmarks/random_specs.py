"""The time of `repro run` on 200 random specs of the kind that a user might write.

They cover all models and are the same at every call. A word selects those that contain it, as
`regression` or `"spec 17:"` does.
"""

import json
import random
import statistics
from functools import partial
from typing import Any

from .timing import Cost, FailedError, command_line, compile_named_rules, read_options

SEED, COUNT, SLOWEST_SHOWN = 0, 200, 5
MODELS = "time-domain", "space-domain", "either-domain", "ensemble-teachers", "committee"
SIGN_RULES = "hebb", "perceptron", "adatron"
FORMULAS = {
    "sign(v) * (sign(v)*u < 0.5)": "sign",
    "sign(v) - sign(u)": "sign",
    "sign(v) * exp(-u*u/2) * (u*v < 0)": "sign",
    "max(-1, min(1, v - u))": "linear",
    "sign(v - u)": "linear",
    "tanh(v) - tanh(u)": "linear",
}
SCHEDULE_FORMULAS = "1 - sqrt(t/t_end)", "min(1, (1 - t/t_end)/share)"

Values = dict[str, Any]


class _Draw(random.Random):
    def spec(self) -> Values:
        model = self.choice([*MODELS, "time-domain", "regression"])
        budget = self.choice([5, 20, 20, 50, 100, 1000 if model != "regression" else 200])
        fixed = {"eta": self.choice([0.1, 0.3, 0.5, 1, 1, "optimal"]), "t_end": budget}
        fixed |= self._learner(model) | self._noises() | self._schedule(budget)
        fixed |= self._members(model, fixed)
        x = self._axis(budget, fixed)
        curves = self._curves(model, fixed, x)
        spec: Values = {"model": model, "x": x, "curves": curves}
        if "share" in str(fixed.get("schedule")):
            spec["variables"] = {"share": self.choice([0.2, {"optimal": [0.01, 1]}])}
        spec["parameters"] = {n: each for n, each in fixed.items() if n not in x | curves}
        if str(spec).count("{'optimal'") > 1:  # with the rate, that could be a third tuned name
            spec["variables"] = {"share": 0.2}
        if "{'optimal'" in str(spec):  # as in the bundled specs that tune a number
            next(iter(x.values()))["points"] = 13
        if self.random() < 0.6:
            spec["simulation"] = {"runs": self.choice([8, 32])}
            if model != "regression":
                spec["simulation"]["N"] = self.choice([100, 500, 2000] if budget < 1000 else [100])
        return spec

    def _learner(self, model: str) -> Values:
        found: Values = {"weight_decay": self.choice([0, 0, 0, 0.01, 0.1])}
        if model == "committee":
            M = self.choice([1, 2, 2, 3, 4])
            start = self.choice([0.02, 0.3, [0.2, 0.1]]) if M > 1 else 0.1
            return found | {"M": M, "K": M + self.choice([0, 0, 1]), "R_0": start}
        found |= {"l_0": self.choice([1, 1, 0.1]), "R_0": self.choice([0, 0, 0.3])}
        if model == "regression":
            spectra = {name: self.choice([0, 1, 1.5]) for name in ("spectrum", "teacher_spectrum")}
            sizes = {"N": self.choice([100, 300, 1000]), "batch": self.choice([1, 1, 5, 20])}
            return found | spectra | sizes | {"momentum": self.choice([0, 0, 0.5, 0.9])}
        rule = self.choice(["gradient", "gradient", *SIGN_RULES, self.choice(list(FORMULAS))])
        return found | {"rule": rule} | ({"output": FORMULAS[rule]} if rule in FORMULAS else {})

    def _noises(self) -> Values:
        return {"sigma_B2": self.choice([0, 0.1, 0.5]), "sigma_J2": self.choice([0, 0, 0.2])}

    def _schedule(self, budget: float) -> Values:
        knots = [[0, 0], [budget / 10, 1], [budget / 2, 1], [budget, 0.1]]
        schedules: list[Values] = [
            {"schedule": "power", "tau": budget / 10, "power": self.choice([0.5, 1])},
            {"schedule": self.choice(["linear", "cosine"]), "tau": self.choice([budget, "t_end"])},
            {"schedule": knots},
            {"schedule": self.choice(SCHEDULE_FORMULAS)},
        ]
        return self.choice([{}, {}, {}, *schedules])

    def _members(self, model: str, fixed: Values) -> Values:
        found: Values = {"averaging": self.choice(["outputs", "weights"])}
        if model in ("space-domain", "either-domain"):
            examples = "own" if "output" in fixed else self.choice(["shared", "own"])
            found |= {"K": self.choice([1, 3, 10]), "examples": examples}
            if model == "either-domain":
                found["domain"] = self.choice(["time", "space"])
            return found
        if model == "ensemble-teachers":
            found |= {"K": self.choice([1, 3, 10, 30]), "R_B": 0.7, "q": self.choice([0.49, 0.8])}
        count = self.choice([1, 1, 2, 5, 16, "inf"])
        found["K" if model in ("time-domain", "regression") else "brothers"] = count
        if count == "inf":
            found["averaging"] = "weights"
        if count != 1 and self.random() < 0.2:
            found["ema_time"] = self.choice([fixed["t_end"] / 5, {"optimal": [0.1, 100]}])
        elif count in (2, 5, 16) and model != "committee" and self.random() < 0.2:
            found |= {"weights": "optimal", "averaging": "weights"}
        return found

    def _axis(self, budget: float, fixed: Values) -> Values:
        axes: list[Values] = [
            {"t_end": {"from": 1, "to": budget, "log": self.random() < 0.5}},
            {"t_end": {"from": 1, "to": budget, "log": True, "points": 41}},
            {"sigma_B2": {"from": 0.05, "to": 1, "points": 41}},
        ]
        if fixed["eta"] != "optimal":
            axes.append({"eta": {"from": 0.05, "to": 1.5}})
        return self.choice(axes)

    def _curves(self, model: str, fixed: Values, x: Values) -> Values:
        curves: list[Values] = [{"weight_decay": [fixed["weight_decay"]]}, {"sigma_J2": [0, 0.3]}]
        if fixed["eta"] != "optimal" and "eta" not in x:
            curves.append({"eta": [0.2, 0.5, 1, 1.5]})
        if model == "ensemble-teachers" and fixed["K"] > 1:
            curves.append({"q": [0.49, 0.7, 1]})
        return self.choice(curves)


def specs() -> dict[str, Values]:
    draw = _Draw(SEED)
    return {f"spec {number}": draw.spec() for number in range(1, COUNT + 1)}


def main() -> None:
    options = read_options(__doc__, repeats=1)
    compile_named_rules()
    costs: dict[str, Cost] = {}
    failed = []
    for name, spec in specs().items():
        described = f"{name}: {json.dumps(spec)}"
        if not options.selects(described):
            continue
        try:
            costs[described] = options.median(partial(command_line, "run spec.yaml", spec))
        except FailedError:
            failed.append(described)
    if costs:
        wall, cpu, _ = map(statistics.median, zip(*costs.values(), strict=True))
        print(f"The median of {len(costs)} random specs took {wall:.2g} s, and {cpu:.2g} s of CPU.")
    for described in sorted(costs, key=costs.__getitem__, reverse=True)[:SLOWEST_SHOWN]:
        print(f"- {options._replace(show_cpu=True).shown(costs[described])}: {described}")
    for described in failed:
        print(f"- refused or failed: {described}")


if __name__ == "__main__":
    main()
