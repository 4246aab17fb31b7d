"""The headline jobs beside the plain NumPy loop, as Markdown tables. Nothing stored is reused."""

import secrets
import statistics
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import numpy_loop
from .timing import (
    Cost,
    FailedError,
    Options,
    command_line,
    compile_named_rules,
    python_api,
    read_options,
)

T, E = "time-domain", "ensemble-teachers"
NOISY: dict[str, Any] = {"sigma_B2": 0.2, "sigma_J2": 0.2}
TEACHERS: dict[str, Any] = {"K": 30, "R_B": 0.7, "q": 0.6, "teachers": "sign-flip", **NOISY}
RATES = [round(0.09 * index, 2) for index in range(1, 21)]
MARGIN: dict[str, Any] = {"rule": "sign(v)*(sign(v)*u<0.5)", "output": "sign"}


# The same work through the command line, and through the Python API.
Ways = list[Callable[[], Cost]]


class Row(NamedTuple):
    work: str
    show: Callable[[Cost, float], str]  # from a cost and the loop's step
    ways: Ways


def typed(values: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def simulation(model: str, cores: str = "fresh", **values: Any) -> Ways:
    jobs = "--jobs 1" if cores == "one_core" else ""
    call = f"er.simulate({model!r}, resources={cores}, **{{}})"
    command, brief = f"eval {model} --no-cache {jobs}", values | {"t": 0.01, "N": 200}
    if "t_end" in values:
        brief["t_end"] = 0.02
    return [
        lambda: command_line(
            f"{command} {typed(values)}", after=(f"{command} {typed(brief)}", None)
        ),
        lambda: python_api(call.format(values), None, call.format(brief)),
    ]


def sweep(rates: list[float], t: float, engine: str = "overlap", **more: Any) -> Ways:
    """Time a sweep of rates, as a spec, since `eval` would work out the exact mean as well."""
    settings = {"runs": 1, "engine": engine}
    spec = {"model": "time-domain", "parameters": {"t": t, **NOISY, **more}, "x": {"eta": rates}}
    values = {"t": t, "eta": rates, **NOISY, **more, **settings}
    return [
        lambda: command_line("run spec.yaml --no-cache --jobs 1", spec | {"simulation": settings}),
        lambda: python_api(f"er.simulate('time-domain', resources=one_core, **{values})"),
    ]


def figures(command: str, names: list[str]) -> Ways:
    seed = secrets.randbits(32)
    each = f"er.save(er.run(name, seed={seed}, resources=fresh))"
    return [
        lambda: command_line(f"{command} --seed {seed} --no-cache"),
        lambda: python_api(f"for name in {names}: {each}"),
    ]


def theory(model: str, x: dict[str, Any], curves: dict[str, Any], **fixed: Any) -> Ways:
    """Time a spec without a simulation. A range under `curves` makes it a map."""
    is_map = any(isinstance(each, dict) for each in curves.values())
    spec = {"model": model, "parameters": fixed, "x": x, "y" if is_map else "curves": curves}
    return [
        lambda: command_line("run spec.yaml", spec),
        lambda: python_api("er.run('spec.yaml')", spec),
    ]


def one_point(K: int) -> Ways:
    point = {"eta": 1, "K": K, "t": 5, "dt": 1}
    return [
        lambda: command_line(f"eval time-domain {typed(point)}"),
        lambda: python_api(f"er.theory('time-domain', **{point})"),
    ]


def uncompiled(timed: Callable[..., Cost]) -> Callable[[], Cost]:
    def first() -> Cost:
        with tempfile.TemporaryDirectory() as empty:
            return timed(NUMBA_CACHE_DIR=empty)

    return first


def steps() -> Iterator[Row]:
    def row(work: str, count: float, ways: Ways) -> Row:
        def show(cost: Cost, step: float) -> str:
            ratio = float(f"{step * count / cost.seconds:.3g}")
            return f"{ratio:,.{0 if ratio > 10 else 1}f}× ({1e9 * cost.seconds / count:,.1f} ns)"

        return Row(work, show, ways)

    def run(work: str, model: str, count: float, **given: Any) -> Row:
        values = {"eta": 1, "runs": 1, "t": count / 2000} | given
        return row(work, count, simulation(model, "one_core", **values))

    yield run("gradient rule, one teacher", T, 4e8, **NOISY)
    yield run("the same, 30 teachers", E, 6e7, **TEACHERS)
    yield row("the same, each of 20 rates", 20 * 2e8, sweep(RATES, 1e5))
    yield row("the same, a power schedule", 4e8, sweep([1], 2e5, schedule="power", tau=10))
    yield run("the same, a running average", T, 1e8, K="inf", t=0, t_end=5e4, **NOISY)
    yield run("perceptron rule without noise", T, 4e8, rule="perceptron")
    for rule in "hebb", "perceptron", "adatron":
        yield run(f"`{rule}` with noise", T, 4e8, rule=rule, **NOISY)
    yield run("a formula, the margin rule with noise", T, 4e8, **MARGIN, **NOISY)
    yield run("committee, K = M = 3", "committee", 5e7, eta=0.5, K=3, M=3)
    yield run("direct engine, one rate", T, 6e5, engine="direct", **NOISY)
    yield run("direct engine, binary inputs", T, 1e6, engine="direct", inputs="binary", **NOISY)
    yield run("`regression`, batches of 1", "regression", 6e5, N=2000, spectrum=1, **NOISY)
    yield row("direct engine, each of 20", 20 * 4e5, sweep(RATES, 200, "direct"))


def jobs(options: Options) -> Iterator[Row]:
    def show(cost: Cost, step: float) -> str:
        return options.shown(cost)

    def in_steps(cost: Cost, step: float) -> str:
        return f"{options.shown(cost)} ({float(f'{cost.seconds / step:.2g}'):,.0f} loop steps)"

    eleven = [f"{T}/fig{n}" for n in range(2, 7)] + [f"{E}/fig{n}" for n in range(2, 8)]
    yield Row("the eleven figures", in_steps, figures("all", eleven))
    yield Row("both Figures 4", in_steps, figures("fig4", [f"{T}/fig4", f"{E}/fig4"]))
    both = f"for paper in {T, E}: er.run(paper + '/fig4', resources=fresh)"
    first_runs = [
        uncompiled(lambda **env: command_line("fig4 --no-cache", **env)),
        uncompiled(lambda **env: python_api(both, None, "", **env)),
    ]
    yield Row("the same the first time, with compiling", show, first_runs)
    yield Row("the theory at one point", show, one_point(K=2))
    yield Row("the same for 10⁴ brothers", show, one_point(K=10**4))
    times, sign = {"t": {"from": 0, "to": 50}}, {"rule": "perceptron", **NOISY}
    rates, budgets = {"from": 0.1, "to": 2}, {"t_end": {"from": 1, "to": 50}}
    for work, ways in {
        "integrated theory, 5 curves of 201 times": theory(T, times, {"eta": RATES[3::4]}, **sign),
        "a 61 × 61 map of it": theory(
            E, {"eta": rates}, {"q": {"from": 0.5, "to": 1}}, t=20, K=10, R_B=0.7, **sign
        ),
        "a vote of 10 brothers, 201 points": theory(T, times, {"K": [10]}, eta=1, dt=1, **sign),
        "`eta: optimal`, 201 points": theory(T, budgets, {"K": [4]}, eta="optimal", **NOISY),
        "the same under a cosine schedule": theory(
            T, budgets, {"schedule": ["cosine"]}, eta="optimal", tau="t_end", **NOISY
        ),
        "the same under the perceptron rule": theory(T, budgets, {"K": [1]}, eta="optimal", **sign),
    }.items():
        yield Row(work, show, ways)
    three: dict[str, Any] = TEACHERS | {"K": 3, "eta": 1, "runs": 1}
    yield Row("one run at N = 10⁷, K = 3, to t = 5", show, simulation(E, t=5, N=10**7, **three))
    many = simulation(T, t=10, N=10, eta=1, runs=10**5, **NOISY)
    yield Row("100,000 runs at N = 10, to t = 10", show, many)


def as_cell(row: Row, way: Callable[[], Cost], repeats: int, loop_steps: list[float]) -> str:
    """Time the loop beside every measurement too, since a shared machine's speed drifts."""
    try:
        timed = [(way(), numpy_loop.seconds_a_step()) for _ in range(repeats)]
    except FailedError:
        return "failed"
    cost, step = sorted(timed, key=lambda pair: pair[0].seconds / pair[1])[repeats // 2]
    loop_steps.append(step)
    return row.show(cost, step)


def main() -> None:
    options = read_options(__doc__, repeats=3)
    compile_named_rules()
    loop_steps: list[float] = []
    for heading, rows in ("a step", steps()), ("job", jobs(options)):
        selected = [row for row in rows if options.selects(heading, row.work)]
        if not selected:
            continue
        print(f"| {heading} | command line | Python API |\n|---|---|---|")
        for row in selected:
            cells = (as_cell(row, way, options.repeats, loop_steps) for way in row.ways)
            print(f"| {row.work} | {' | '.join(cells)} |", flush=True)
        print()
    if loop_steps:
        print(
            f"A step of the plain NumPy loop took {1e6 * statistics.median(loop_steps):.0f} µs "
            f"(from {1e6 * min(loop_steps):.0f} to {1e6 * max(loop_steps):.0f} over the rows).\n"
        )


if __name__ == "__main__":
    main()
