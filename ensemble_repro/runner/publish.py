"""From specs to files on disk."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ensemble_repro.results import files
from ensemble_repro.results.atomic_writes import ensure_writable, real
from ensemble_repro.results.overwriting import plan_pictures, plan_result
from ensemble_repro.results.reading import load, stem_of
from ensemble_repro.results.result import Result
from ensemble_repro.runner.drawing import draw_soon, expect_figures
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import simulate_all
from ensemble_repro.spec.result_names import distinct_names
from ensemble_repro.spec.spec import Spec


def publish(
    specs: Sequence[Spec], folder: Path, formats: Sequence[str], force: bool = False
) -> Iterator[list[Path]]:
    """Check everything, then run, draw and write. Yields each spec's files once they are whole."""
    folder, formats = files.read_folder(folder), files.read_formats(formats)
    being_drawn: deque[tuple[Result, files.Outputs, Future[dict[str, bytes]]]] = deque()
    expect_figures(len(specs))
    experiments = [Experiment(spec) for spec in specs]
    outputs_of = {
        each: plan_result(each.spec, folder, formats, force, specs) for each in experiments
    }
    ensure_writable(path for outputs in outputs_of.values() for path in outputs.paths)
    for experiment in experiments:  # the theory may still refuse, so it goes first
        experiment.solve()
    with closing(simulate_all(experiments)) as simulated:
        for count, experiment in enumerate(simulated, 1):
            outputs = outputs_of[experiment]
            result = files.with_saved_digits(experiment.result(), outputs)
            being_drawn.append((result, outputs, draw_soon(result, outputs.formats)))
            # Write what has been drawn by now. After the last simulation, wait for the rest.
            while being_drawn:
                result, outputs, future = being_drawn[0]
                more_to_simulate = count < len(specs)
                if more_to_simulate and not future.done():
                    break
                being_drawn.popleft()
                pictures = future.result()
                plan_result(result.spec, folder, formats, force)  # refuses files that came since
                yield files.write_result(result, pictures, outputs)


def redraw(
    paths: Sequence[Path], folder: Path | None, formats: Sequence[str], force: bool = False
) -> Iterator[list[Path]]:
    """Draw saved results again, into the folder or else beside each result."""
    from ensemble_repro.plotting.picture_files import render

    formats = files.read_formats(formats)
    # By where each really is, so that a result that is named twice is drawn once.
    given = {real(path.parent) / stem_of(path).name: path for path in paths}
    names = distinct_names({place: place.name for place in given})
    planned = []
    for place, path in given.items():
        result, source = load(path), stem_of(path)
        stem = files.read_folder(folder) / names[place] if folder else source
        planned.append((result, plan_pictures(result.spec, source, stem, formats, force)))
    ensure_writable(path for _, outputs in planned for path in outputs.paths)
    for result, outputs in planned:
        yield files.write_result(result, render(result, outputs.formats), outputs)


def save(
    result: Result,
    folder: str | os.PathLike[str] = "figures",
    formats: Sequence[str] = ("png", "pdf"),
    name: str | None = None,
    force: bool = False,
) -> list[Path]:
    """Write the files that `repro run` would, and return their paths."""
    from ensemble_repro.plotting.picture_files import render

    result = replace(result, spec=replace(result.spec, name=name or result.spec.name))
    folder, formats = files.read_folder(folder), files.read_formats(formats)
    outputs = plan_result(result.spec, folder, formats, force, is_named=bool(name))
    ensure_writable(outputs.paths)
    pictures = render(result, outputs.formats) if outputs.formats else {}
    return files.write_result(result, pictures, outputs)
