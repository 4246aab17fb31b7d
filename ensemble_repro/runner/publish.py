"""From specs to files on disk."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ensemble_repro.results import files
from ensemble_repro.results.atomic_writes import ensure_writable, real
from ensemble_repro.results.overwriting import plan_pictures, plan_result
from ensemble_repro.results.reading import load, stem_of
from ensemble_repro.results.result import Result
from ensemble_repro.runner.drawing import Drawing, draw_soon, expect_figures, render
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
    outputs_of = {
        each: plan_result(each.spec, folder, formats, force, specs) for each in experiments
    }
    ensure_writable(path for outputs in outputs_of.values() for path in outputs.paths)
    for experiment in experiments:  # the theory may still refuse, so it goes first
        experiment.solve()
    with closing(_simulated_and_drawn(outputs_of)) as finished:
        for drawing, result, outputs in finished:
            pictures = drawing.result()  # which waits for them
            plan_result(result.spec, folder, formats, force)  # refuses files that came meanwhile
            yield files.write_result(result, pictures, outputs)


def _simulated_and_drawn(
    outputs_of: dict[Experiment, files.Outputs],
) -> Generator[tuple[Drawing, Result, files.Outputs], None, None]:
    """Simulate each experiment while earlier ones are drawn. Yield those, and lastly the rest."""
    being_drawn = {}
    with closing(simulate_all(list(outputs_of))) as simulated:
        for experiment in simulated:
            outputs = outputs_of[experiment]
            result = files.with_saved_digits(experiment.result(), outputs)
            drawing = draw_soon(result, outputs.formats)
            being_drawn[drawing] = drawing, result, outputs
            for done in [each for each in being_drawn if each.done()]:
                yield being_drawn.pop(done)
    yield from being_drawn.values()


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
