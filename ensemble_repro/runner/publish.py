"""From specs to files on disk."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ensemble_repro.results import files
from ensemble_repro.results.atomic_writes import ensure_writable, real
from ensemble_repro.results.overwriting import plan_pictures, plan_result
from ensemble_repro.results.reading import load, stem_of
from ensemble_repro.results.result import Result
from ensemble_repro.runner.drawing import draw_soon, expect_figures, render
from ensemble_repro.runner.experiment import Experiment
from ensemble_repro.runner.measurement import simulate_all
from ensemble_repro.spec.result_names import distinct_names
from ensemble_repro.spec.spec import Spec


def publish(
    specs: Sequence[Spec], folder: Path, formats: Sequence[str], force: bool = False
) -> Iterator[list[Path]]:
    """Check everything, then run, draw and write. Yields each spec's files once they are whole."""
    folder, formats = files.read_folder(folder), files.read_formats(formats)
    expect_figures(len(specs))
    experiments = [Experiment(spec) for spec in specs]
    planned = [plan_result(spec, folder, formats, force, specs) for spec in specs]
    ensure_writable(path for outputs in planned for path in outputs.paths)
    for experiment in experiments:  # the theory may still refuse, so it goes first
        experiment.solve()
    simulate_all(experiments)
    being_drawn = []
    for experiment, outputs in zip(experiments, planned, strict=True):
        result = files.with_saved_digits(experiment.result(), outputs)
        being_drawn.append((draw_soon(result, outputs.formats), result, outputs))
    for finish_drawing, result, outputs in being_drawn:
        pictures = finish_drawing()
        plan_result(result.spec, folder, formats, force)  # raises if a file is now in the way
        yield files.write_result(result, pictures, outputs)


def redraw(
    paths: Sequence[Path], folder: Path | None, formats: Sequence[str], force: bool = False
) -> Iterator[list[Path]]:
    """Draw saved results again, into the folder or else beside each result."""
    formats = files.read_formats(formats)
    # A stem is a path without its suffix. Two ways to name one place count as one result.
    stem_at = {real(stem.parent) / stem.name: stem for stem in map(stem_of, paths)}
    name_in_folder = distinct_names({place: place.name for place in stem_at})
    planned = []
    for place, stem in stem_at.items():
        result = load(f"{stem}.csv")
        target = (files.read_folder(folder) / name_in_folder[place]) if folder else stem
        planned.append((result, plan_pictures(result.spec, stem, target, formats, force)))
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
    result = replace(result, spec=replace(result.spec, name=name or result.spec.name))
    folder, formats = files.read_folder(folder), files.read_formats(formats)
    outputs = plan_result(result.spec, folder, formats, force, is_named=bool(name))
    ensure_writable(outputs.paths)
    pictures = render(result, outputs.formats) if outputs.formats else {}
    return files.write_result(result, pictures, outputs)
