"""How often `repro check` raises a false alarm, and how small an error it catches.

Usage: python -m benchmarks.error_rates [SEEDS]
"""

import copy
import sys
from collections import Counter
from collections.abc import Sequence

from ensemble_repro import Resources
from ensemble_repro.checks.agreement import MISMATCH, Agreement, count_comparisons
from ensemble_repro.checks.audit import audit
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.spec import catalog
from ensemble_repro.spec.changes import change_all
from ensemble_repro.spec.load import find

FRESH = Resources(cache=False)
ERRORS = {
    "eta": (0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05),
    "sigma_J2": (0.02, 0.03, 0.05, 0.07, 0.1, 0.15),
}
ALONE = "time-domain/fig4"
RELIABLY = 0.95
# Without noise, a smaller N makes the runs more skewed, until the check declines to judge.
SKEWED_SIZES = 20, 50, 100, 200


def catches(experiments: Sequence[Experiment], name: str, factor: float) -> bool:
    """Whether the check fails when the theory's value is this multiple of the simulation's."""
    comparisons = sum(map(count_comparisons, experiments))
    for experiment in experiments:
        misled = copy.copy(experiment)
        misled.points = [{**point, name: point[name] * factor} for point in experiment.points]
        worst = Agreement(misled, comparisons).worst
        if worst and abs(worst.size) > worst.limit:
            return True
    return False


def whole_command(seeds: int) -> None:
    specs, alarms = find(catalog.of_papers()), 0
    caught: Counter[tuple[str, str, float]] = Counter()
    for seed in range(seeds):
        experiments = [Experiment(spec) for spec in change_all(specs, {"seed": seed})]
        if problems := audit(experiments, True, FRESH).problems:
            alarms += 1
            print(f"seed {seed}: {problems[0]}", flush=True)
        alone = [each for each in experiments if each.spec.name.startswith(ALONE)]
        for scope, chosen in ("the eleven figures", experiments), (f"{ALONE} alone", alone):
            for name, errors in ERRORS.items():
                for error in (sign * size for size in errors for sign in (1, -1)):
                    caught[scope, name, error] += catches(chosen, name, 1 + error)
    print(f"repro check: false alarms on {alarms} of {seeds} seeds")
    for scope, name in dict.fromkeys(key[:2] for key in caught):
        rates = {
            e: min(caught[scope, name, e], caught[scope, name, -e]) / seeds for e in ERRORS[name]
        }
        least = min((error for error, rate in rates.items() if rate >= RELIABLY), default=1)
        listed = ", ".join(f"{error:.1%}: {rate:.0%}" for error, rate in rates.items())
        print(f"{scope}: reliably catches {least:.1%} in {name} (either way, at least {listed})")


def skewed_runs(seeds: int) -> None:
    specs = find(["time-domain/fig2"])
    for N in SKEWED_SIZES:
        verdicts: Counter[str] = Counter()
        for seed in range(seeds):
            [spec] = change_all(specs, {"N": N, "seed": seed, "eta": 1})
            verdicts[audit([Experiment(spec)], False, FRESH).agreements[0].outcome[0]] += 1
        print(f"no noise, N = {N}: false mismatches on {verdicts[MISMATCH]} of {seeds}; {verdicts}")


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    skewed_runs(5 * count)
    whole_command(count)
