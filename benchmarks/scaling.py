"""Time and memory of other jobs, at a usual size and at ten times it, as a Markdown table."""

from collections.abc import Callable
from typing import Any

from .timing import Cost, command_line, python_api

NOISY = {"sigma_B2": 0.2, "sigma_J2": 0.2}


def simulated(model: str, x: dict[str, Any], runs: int = 32, **rest: Any) -> dict[str, Any]:
    """A spec with a simulated point at every value along x."""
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


SPECS: list[tuple[str, int, Callable[[int], dict[str, Any]]]] = [
    ("students in space", 100, lambda K: simulated("space-domain", snapshots(11), eta=1, K=K)),
    ("snapshots along a run", 1000, lambda n: simulated("time-domain", snapshots(n), eta=1)),
    (
        "pairs of brothers, 5 apart",
        1000,
        lambda n: simulated("time-domain", snapshots(n), runs=4, eta=1, K=2, dt=5),
    ),
    (
        "brothers in one ensemble",
        1000,
        lambda K: simulated("time-domain", {"eta": [0.5, 1]}, t=1, K=K, dt=20 / K),
    ),
    ("sign-flip teachers, 4 runs", 300, lambda K: teachers("sign-flip", K)),
    ("cells of a map", 3600, a_map),
]


def cells(small: Cost, large: Cost) -> str:
    return " | ".join(f"{cost.seconds:.2g} s, {cost.megabytes:.0f} MB" for cost in (small, large))


def main() -> None:
    python_api("pass")  # compiles, if that is still to do
    print("| job | size | command line | × 10 | Python API | × 10 |\n|---|---|---|---|---|---|")
    for name, size, spec in SPECS:
        specs = spec(size), spec(10 * size)
        line = cells(*(command_line("run spec.yaml --no-cache", each) for each in specs))
        api = cells(*(python_api("er.run('spec.yaml', resources=fresh)", each) for each in specs))
        print(f"| {name} | {size:,} | {line} | {api} |", flush=True)
    for command in "check", "report":
        line = cells(*(command_line(f"{command} --no-cache --runs {runs}") for runs in (32, 320)))
        print(f"| runs of `repro {command}` | 32 | {line} | | |", flush=True)


if __name__ == "__main__":
    main()
