"""Every speed target beside the plain NumPy loop, as a Markdown table. Nothing stored is reused."""

import secrets
import statistics
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import numpy_loop
from .timing import Cost, command_line, python_api

NOISY: dict[str, Any] = {"sigma_B2": 0.2, "sigma_J2": 0.2}
TEACHERS: dict[str, Any] = {"K": 30, "R_B": 0.7, "q": 0.6, "teachers": "sign-flip", **NOISY}
RATES = [round(0.09 * index, 2) for index in range(1, 21)]
REPEATS = 3


# The same work through the command line, and through the Python API.
Ways = list[Callable[[], Cost]]


class Row(NamedTuple):
    work: str
    target: str
    # From a cost and the loop's step: the figure to show, and whether it meets the target.
    judge: Callable[[Cost, float], tuple[str, bool]]
    command_line: Callable[[], Cost]
    python_api: Callable[[], Cost]


def typed(values: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def simulation(model: str, cores: str = "fresh", **values: Any) -> Ways:
    jobs = "--jobs 1" if cores == "one_core" else ""
    return [
        lambda: command_line(f"eval {model} {typed(values)} --no-cache {jobs}"),
        lambda: python_api(f"er.simulate({model!r}, resources={cores}, **{values})"),
    ]


def sweep(engine: str, t: float) -> Ways:
    settings = {"runs": 1, "engine": engine}
    spec = {"model": "time-domain", "parameters": {"t": t, **NOISY}, "x": {"eta": RATES}}
    values = {"t": t, "eta": RATES, **NOISY, **settings}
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


def one_point(K: int) -> Ways:
    point = {"eta": 1, "K": K, "t": 5, "dt": 1}
    return [
        lambda: command_line(f"eval time-domain {typed(point)}"),
        lambda: python_api(f"er.theory('time-domain', **{point})"),
    ]


def compiling(timed: Callable[..., Cost]) -> Callable[[], Cost]:
    def extra() -> Cost:
        with tempfile.TemporaryDirectory() as empty:
            first, second = timed(NUMBA_CACHE_DIR=empty), timed(NUMBA_CACHE_DIR=empty)
        return Cost(first.seconds - second.seconds, first.megabytes)

    return extra


def rows() -> Iterator[Row]:
    def faster(work: str, target: int, steps: float, ways: Ways) -> Row:
        def judge(cost: Cost, step: float) -> tuple[str, bool]:
            ratio = step * steps / cost.seconds
            shown = f"{ratio:,.0f}" if ratio > 10 else f"{ratio:.1f}"
            return f"{shown}× ({1e9 * cost.seconds / steps:,.1f} ns)", ratio >= target

        return Row(work, f"{target:,}×", judge, *ways)

    def within(work: str, target: int, ways: Ways) -> Row:
        def judge(cost: Cost, step: float) -> tuple[str, bool]:
            steps = cost.seconds / step
            return f"{float(f'{steps:.2g}'):,.0f} ({cost.seconds:.2g} s)", steps <= target

        return Row(work, f"{target:,} loop steps", judge, *ways)

    def under(work: str, seconds: int, megabytes: int, ways: Ways) -> Row:
        def judge(cost: Cost, step: float) -> tuple[str, bool]:
            met = cost.seconds <= (seconds or 1e9) and cost.megabytes <= (megabytes or 1e9)
            return f"{cost.seconds:.2g} s" + f", {cost.megabytes:.0f} MB" * bool(megabytes), met

        bounds = [f"{seconds} s"] * bool(seconds) + [f"{megabytes} MB"] * bool(megabytes)
        return Row(work, ", ".join(bounds), judge, *ways)

    T, E = "time-domain", "ensemble-teachers"
    three: dict[str, Any] = TEACHERS | {"K": 3}
    one: dict[str, Any] = {"cores": "one_core", "eta": 1, "runs": 1}
    yield faster("overlap, one teacher, one η", 500, 1e8, simulation(T, t=5e4, **one, **NOISY))
    yield faster("overlap, K = 30", 80, 2e7, simulation(E, t=1e4, **one, **TEACHERS))
    yield faster("overlap, each of 20 η", 5000, 20 * 1e8, sweep("overlap", 5e4))
    yield faster("direct, one η", 2, 4e5, simulation(T, t=200, engine="direct", **one, **NOISY))
    yield faster("direct, each of 20 η", 15, 20 * 4e5, sweep("direct", 200))
    eleven = [f"{T}/fig{n}" for n in range(2, 7)] + [f"{E}/fig{n}" for n in range(2, 8)]
    yield within("the eleven figures", 200_000, figures("all", eleven))
    yield within("both Figures 4", 80_000, figures("fig4", [f"{T}/fig4", f"{E}/fig4"]))
    yield within("the theory at one point", 15_000, one_point(K=2))
    first_runs = [
        compiling(lambda **env: command_line("fig4 --no-cache", **env)),
        compiling(
            lambda **env: python_api(f"er.run('{T}/fig4', resources=fresh)", None, "", **env)
        ),
    ]
    yield under("compiling, on the first run", 8, 0, first_runs)
    yield within(
        "one run to t = 20 at N = 10⁶", 50_000, simulation(T, t=20, N=10**6, **one, **NOISY)
    )
    yield under("N = 10⁷, K = 3, t = 5", 0, 400, simulation(E, t=5, N=10**7, **one, **three))
    yield under(
        "100,000 runs at N = 10, t = 10",
        5,
        400,
        simulation(T, t=10, N=10, eta=1, runs=10**5, **NOISY),
    )
    many = {"model": T, "parameters": {"t": 5, "K": 2, "dt": 1, **NOISY}}
    along = {"x": {"eta": {"from": 0, "to": 1.9, "points": 10**6}}}
    million = [
        lambda: command_line("run spec.yaml", many | along),
        lambda: python_api(
            f"er.theory({T!r}, eta=np.linspace(0, 1.9, 10**6), **{many['parameters']})"
        ),
    ]
    yield under("the theory at 10⁶ points", 1, 0, million)
    yield under("the theory for 10⁴ brothers", 1, 0, one_point(K=10**4))


def main() -> None:
    python_api("pass")  # compiles, if that is still to do
    print("| work | target | command line | Python API |\n|---|---|---|---|")
    steps: list[float] = []
    for row in rows():
        cells = [row.work, row.target]
        for way in row.command_line, row.python_api:
            # The loop is timed beside every measurement, since a shared machine's speed drifts.
            timed = [(way(), numpy_loop.seconds_a_step()) for _ in range(REPEATS)]
            steps.append(statistics.median(step for _, step in timed))
            text, met = row.judge(sorted(timed)[REPEATS // 2][0], steps[-1])
            cells.append(text if met else f"{text}, **missed**")
        print(f"| {' | '.join(cells)} |", flush=True)
    print(
        f"\nA step of the plain NumPy loop took {1e6 * statistics.median(steps):.0f} µs "
        f"(from {1e6 * min(steps):.0f} to {1e6 * max(steps):.0f} over the rows).\n"
    )


if __name__ == "__main__":
    main()
