"""Time and memory of other jobs, at a usual size and at ten times it, as a Markdown table."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .timing import command_line, compile_named_rules, python_api, read_options

T, SPACE = "time-domain", "space-domain"
RULES = "gradient", "hebb", "perceptron", "adatron"
NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}
FOLDER = tempfile.TemporaryDirectory()


def simulated(model: str, x: dict[str, Any], runs: int = 32, **rest: Any) -> dict[str, Any]:
    """Return a spec with a simulated point at every value along x."""
    simulation = {"runs": runs, "at": [x]}
    return {"model": model, "parameters": NOISY | rest, "x": x, "simulation": simulation}


def snapshots(count: int) -> dict[str, Any]:
    return {"t": {"from": 0, "to": 20, "points": count}}


def a_map(cells: int) -> dict[str, Any]:
    side = round(cells**0.5)
    return {
        "model": "ensemble-teachers",
        "parameters": {"t": 20, "K": 3, "R_B": 0.7, **NOISY},
        "x": {"eta": {"from": 0.1, "to": 1.5, "points": side}},
        "y": {"q": {"from": 0.3, "to": 1, "points": side}},
        "contour": "eps_B",
        "simulation": {},
    }


def teachers(kind: str, K: int) -> dict[str, Any]:
    given = {"eta": 1, "K": K, "R_B": 0.7, "q": 0.6, "teachers": kind}
    return simulated("ensemble-teachers", snapshots(11), runs=4, **given)


def knots(count: int) -> dict[str, Any]:
    schedule = [[20 * k / count, 0.5 if k % 2 else 1.0] for k in range(count)]
    return simulated(T, snapshots(11), eta=1, rule="perceptron", schedule=schedule)


def with_data(rows: int) -> dict[str, Any]:
    path = Path(FOLDER.name, f"{rows}.csv")
    path.write_text(
        "t,eps_g,stderr\n" + "".join(f"{20 * r / rows},0.5,0.01\n" for r in range(rows))
    )
    return theory_only(snapshots(201), eta=1) | {"data": str(path)}


def theory_only(x: dict[str, Any], **rest: Any) -> dict[str, Any]:
    return {"model": T, "parameters": NOISY | rest, "x": x}


def rates(count: int) -> dict[str, Any]:
    return {"eta": {"from": 0.1, "to": 1.5, "points": count}}


def small_system(points: int) -> dict[str, Any]:
    spec = simulated(T, rates(points), runs=2, t=5)
    return spec | {"simulation": spec["simulation"] | {"N": 10}}


def weightings(count: int) -> dict[str, Any]:
    return theory_only({"weights": [[k / count, 1 - k / count] for k in range(count)]}, K=2, **PAIR)


SIGN: dict[str, Any] = {"eta": 1, "rule": "perceptron"}
PAIR: dict[str, Any] = {"eta": 1, "t": 1, "dt": 1}
CHECKED: dict[str, Any] = {
    "the papers": None,
    **{f"`{rule}`": simulated(T, snapshots(11), eta=1, rule=rule) for rule in RULES},
    "a committee": simulated("committee", {"t": [1, 2, 4]}, eta=1, K=2, M=2, R_0=0.5),
}
SPECS: list[tuple[str, int, Callable[[int], dict[str, Any]]]] = [
    ("linear students in space", 100, lambda K: simulated(SPACE, snapshots(11), eta=1, K=K)),
    ("snapshots along a run", 1000, lambda n: simulated(T, snapshots(n), eta=1)),
    (
        "pairs of brothers, 5 apart",
        1000,
        lambda n: simulated(T, snapshots(n), runs=4, eta=1, K=2, dt=5),
    ),
    (
        "brothers in one ensemble",
        1000,
        lambda K: simulated(T, {"eta": [0.5, 1]}, t=1, K=K, dt=20 / K),
    ),
    ("sign-flip teachers, 4 runs", 300, lambda K: teachers("sign-flip", K)),
    ("cells of a map", 3600, a_map),
    ("sign students in space", 6, lambda K: simulated(SPACE, snapshots(11), runs=4, K=K, **SIGN)),
    (
        "units of a committee, K = M",
        3,
        lambda K: simulated("committee", snapshots(11), runs=4, eta=0.1, K=K, M=K, R_0=0.3),
    ),
    ("brothers in a vote", 10, lambda K: simulated(T, snapshots(11), K=K, dt=10 / K, **SIGN)),
    ("knots in a schedule", 100, knots),
    ("rows of data", 10_000, with_data),
    ("simulated points, N = 10, 2 runs", 10_000, small_system),
    (
        "optimal brothers, 201 points",
        50,
        lambda K: theory_only(rates(201), t=1, K=K, dt=20 / K, weights="optimal"),
    ),
    ("weightings along x", 300, weightings),
    (
        "rows of theory",
        480_000,
        lambda rows: theory_only(rates(rows // 4), t=5) | {"panels": ["eps_g", "R", "l", "q"]},
    ),
]


def main() -> None:
    options = read_options(__doc__, repeats=1)
    compile_named_rules()

    def print_row(name: str, size: int, work: list[tuple[str, str, Any]]) -> None:
        """Time a command and a statement, each with its spec, at both sizes."""
        ways = [partial(command_line, f"{line} --no-cache", spec) for line, _, spec in work]
        ways += [partial(python_api, statement, spec) for _, statement, spec in work]
        options.cell(ways[0])  # compiles, if that is still to do
        print(f"| {name} | {size:,} | {' | '.join(map(options.cell, ways))} |", flush=True)

    print("| job | size | command line | × 10 | Python API | × 10 |\n|---|---|---|---|---|---|")
    for name, size, spec in SPECS:
        if options.selects(name):
            both = "run spec.yaml", "er.run('spec.yaml', resources=fresh)"
            print_row(name, size, [(*both, spec(size)), (*both, spec(10 * size))])
    for kind, checked in CHECKED.items():
        name = f"runs of `check`, {kind}"
        if options.selects(name):
            file, argument = ("spec.yaml", "'spec.yaml', ") if checked else ("", "")
            work = [
                (
                    f"check {file} --runs {n}",
                    f"er.check({argument}runs={n}, resources=fresh)",
                    checked,
                )
                for n in (32, 320)
            ]
            print_row(name, 32, work)


if __name__ == "__main__":
    main()
