"""Best rates, formulas, reruns and refusals, as a Markdown table."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from . import numpy_loop
from .timing import WARM_UP, Cost, command_line, compile_named_rules, python_api, read_options

NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}
COSINE: dict[str, Any] = {"schedule": "cosine", "tau": "t_end"}
LINEAR: dict[str, Any] = {"schedule": "linear", "tau": "t_end"}
MARGIN = {"rule": "sign(v)*(sign(v)*u < 0.5)", "output": "sign"}
HUBER = {"rule": "max(-0.3, min(0.3, v - u))", "output": "linear"}
COOLDOWN = "1 - sqrt(max(0, 1 - (1 - t/t_end)/share))"
MEAN_STEPS = 10**7
LONG_PASS = "regression: 201 times to 10⁷ steps at N = 1000"

# A row's name, and its work through the command line and through the Python API.
Row = tuple[str, Callable[[], Cost], Callable[[], Cost]]


def budgets(longest: float, points: int = 201, **fixed: Any) -> dict[str, Any]:
    x = {"t_end": {"from": 1, "to": longest, "log": True, "points": points}}
    return {"model": "time-domain", "parameters": {"eta": "optimal", **NOISY, **fixed}, "x": x}


def run(name: str, spec: dict[str, Any]) -> Row:
    return (
        name,
        lambda: command_line("run spec.yaml", spec),
        lambda: python_api("er.run('spec.yaml')", spec),
    )


def refusal(name: str, spec: dict[str, Any]) -> Row:
    statement = "try: er.run('spec.yaml')\nexcept er.InputError: pass\nelse: raise SystemExit(1)"
    return (
        f"a refusal: {name}",
        lambda: command_line("run spec.yaml", spec, exit_code=2),
        lambda: python_api(statement, spec),
    )


def best_rates() -> Iterator[Row]:
    knots = [[0, 0], [2, 1], [20, 1], [100, 0.1]]
    committee = {"K": 2, "M": 2, "R_0": [0.2, 0.1], "eta": "optimal"}
    for name, spec in {
        "perceptron, cosine": budgets(1000, rule="perceptron", **COSINE),
        "perceptron, constant": budgets(1000, rule="perceptron"),
        "perceptron, power": budgets(1000, rule="perceptron", schedule="power", tau=10),
        "perceptron, knots": budgets(1000, rule="perceptron", schedule=knots),
        "perceptron, averaged": budgets(1000, rule="perceptron", K="inf", averaging="weights"),
        "perceptron, a vote of 5, 21 budgets": budgets(100, 21, rule="perceptron", K=5),
        "hebb, linear": budgets(1000, rule="hebb", R_0=0.5, **LINEAR),
        "adatron, cosine": budgets(1000, rule="adatron", **COSINE),
        "gradient, cosine": budgets(1000, **COSINE),
        "Huber's rule, 13 budgets": budgets(100, 13, **HUBER),
        "the margin rule, 13 budgets": budgets(100, 13, **MARGIN),
        "a committee": budgets(100) | {"model": "committee", "parameters": committee},
        "a limit, 21 powers": {
            "model": "time-domain",
            "parameters": {"eta": "optimal", "t": "inf", "schedule": "power", "tau": 5, **NOISY},
            "x": {"power": {"from": 1.5, "to": 3, "points": 21}},
        },
    }.items():
        yield run(f"best rate: {name}", spec)


def tuned_numbers() -> Iterator[Row]:
    ema: dict[str, Any] = {"K": "inf", "ema_time": {"optimal": ["t_end/1000", "t_end"]}}
    cooldown: dict[str, Any] = {"schedule": COOLDOWN, "share": {"optimal": [0.01, 1]}}
    share = {"variables": {"share": 0.2}}
    yield run("tuned: an EMA's time, 201 budgets", budgets(1000, eta=1, **ema))
    yield run("tuned: the same with the rate", budgets(1000, **ema))
    yield run("tuned: a cooldown with the rate, 13 budgets", budgets(1000, 13, **cooldown) | share)
    large = {"N": 10**5, "spectrum": 1.5, "batch": 32, "momentum": 0.9, "sigma_B2": 0.1, "l_0": 0}
    both = {
        "model": "regression",
        "parameters": large | {"eta": "optimal"},
        "x": {"t_end": {"from": 0.1, "to": 30, "log": True, "points": 12}},
        "curves": [cooldown, ema],
    }
    yield run("tuned: both, with momentum at N = 10⁵, 12 budgets", both | share)


def regression() -> Iterator[Row]:
    """Time the exact mean on a spectrum: one long pass, and searches for the best rate."""
    x = {"t_end": {"from": 5, "to": MEAN_STEPS / 1000}}
    steep = {"N": 1000, "spectrum": 1, "eta": 0.5, **NOISY}
    annealed = steep | {"schedule": "linear", "tau": MEAN_STEPS / 1000}
    tails = steep | {"K": "inf", "t": "t_end/4"}
    budgets = {"t_end": {"from": 0.2, "to": 200, "log": True, "points": 25}}
    ways = [{"K": 1}, {"K": "inf"}, {"K": "inf", "t": "t_end/4"}, LINEAR]
    best = {"N": 500, "spectrum": 1.5, "eta": "optimal", **NOISY}
    compiling = "er.theory('regression', N=2, eta=1, t=1)"
    for name, keys in {
        LONG_PASS: {"parameters": annealed, "x": x},
        "regression: the same for 201 tail averages": {"parameters": tails, "x": x},
        **{
            f"regression: an average over 10⁶ steps at N = {N:,}": {
                "parameters": steep | {"N": N, "spectrum": 1.5, "K": "inf"},
                "x": {"t_end": [10**6 / N]},
            }
            for N in (10**5, 10**6)
        },
        "regression: best rates, 4 curves of 25 budgets to 10⁵ steps at N = 500": {
            "parameters": best,
            "x": budgets,
            "curves": ways,
        },
    }.items():
        spec = {"model": "regression", **keys}
        yield (
            name,
            partial(
                command_line, "run spec.yaml", spec, after=("eval regression N=2 eta=1 t=1", None)
            ),
            partial(python_api, "er.run('spec.yaml')", spec, WARM_UP + compiling),
        )


def compare_with_numpy(seconds: float) -> None:
    ours, numpy = seconds / MEAN_STEPS, numpy_loop.seconds_a_step_of_the_mean()
    print(
        f"A step of the exact mean at N = 1000 took {1e9 * ours:.0f} ns, which is "
        f"{numpy / ours:.0f} times as fast as the same recursion in NumPy.\n"
    )


def rows() -> Iterator[Row]:
    yield from best_rates()
    yield from tuned_numbers()
    yield from regression()
    times = {"model": "time-domain", "x": {"t": {"from": 0, "to": 50}}}
    formula = times | {"parameters": MARGIN | NOISY, "curves": {"eta": [0.2, 0.5, 1, 1.5, 2]}}
    compiling = f"er.theory('time-domain', eta=1, t=0.1, **{MARGIN})"
    yield (
        "a formula rule, 5 curves of 201 times",
        lambda: command_line("run spec.yaml --no-cache", formula, ("run spec.yaml", formula)),
        lambda: python_api("er.run('spec.yaml')", formula, WARM_UP + compiling),
    )

    costly = budgets(100, rule="adatron", **COSINE)
    retitled = costly | {"title": "Another title"}
    first = f"{WARM_UP}er.save(er.run('spec.yaml'))"
    yield (
        "a rerun with another title",
        lambda: command_line("run spec.yaml", retitled, ("run spec.yaml", costly)),
        lambda: python_api(f"er.save(er.run({retitled}), 'new')", costly, first),
    )
    yield (
        "beside that rerun, `repro plot`",
        lambda: command_line("plot figures/spec.csv", costly, ("run spec.yaml", costly)),
        lambda: python_api("er.save(er.load('figures/spec.csv'), 'new')", costly, first),
    )
    yield (
        "all the figures of `beyond`",
        lambda: command_line("run beyond"),
        lambda: python_api(
            "from ensemble_repro.spec.catalog import bundled\n"
            "for name in bundled():\n"
            "    if name.startswith('beyond/'): er.save(er.run(name))"
        ),
    )
    slow_limit = {"rule": "perceptron", "schedule": "power", "tau": 1, "t": "inf", "eta": 1}
    powers = {"power": {"from": 0.5, "to": 1}}
    yield refusal(
        "a limit that is too slow", times | {"parameters": slow_limit | NOISY, "x": powers}
    )
    late = {"parameters": {"K": 2, "M": 2, "R_0": [0.2, 0.1], "eta": "optimal"}}
    yield refusal("a committee's best rate, too late", budgets(1e4) | {"model": "committee"} | late)
    last_curve = {"curves": [{"label": "costly"}, {"R_0": 1, "label": "perfect from the start"}]}
    yield refusal("in the last curve", budgets(1000, rule="adatron", **COSINE) | last_curve)


def main() -> None:
    options = read_options(__doc__, repeats=1)
    compile_named_rules()
    print("| work | command line | Python API |\n|---|---|---|")
    for name, *ways in rows():
        if options.selects(name):
            print(f"| {name} | {' | '.join(map(options.cell, ways))} |", flush=True)
    print()
    if options.selects(LONG_PASS):
        _, _, through_python = next(regression())
        compare_with_numpy(options.median(through_python).seconds)


if __name__ == "__main__":
    main()
