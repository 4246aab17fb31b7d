"""From specs to files on disk."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path

from ensemble_repro.plotting.studio import studio
from ensemble_repro.results import files
from ensemble_repro.results.result import Result
from ensemble_repro.results.saved import read_result
from ensemble_repro.runner.execute import Resources
from ensemble_repro.runner.experiment import Experiment, simulate_all
from ensemble_repro.spec.naming import distinct_names
from ensemble_repro.spec.spec import Spec


def publish(
    specs: Sequence[Spec], folder: Path, formats: Sequence[str], resources: Resources
) -> Iterator[list[Path]]:
    """Check everything, then run, draw and write. Yields each spec's files once they are whole."""
    experiments = [Experiment(spec) for spec in specs]
    formats_of = dict(zip(experiments, files.prepare_for(specs, folder, formats), strict=True))
    drawing: deque[tuple[Result, Future[dict[str, bytes]]]] = deque()
    with (
        studio(resources.cores, len(specs)) as draw,
        closing(simulate_all(experiments, resources)) as simulated,
    ):
        for count, experiment in enumerate(simulated, 1):
            result = experiment.result()
            drawing.append((result, draw(result, formats_of[experiment])))
            while drawing and (drawing[0][1].done() or count == len(specs)):
                result, pictures = drawing.popleft()
                yield files.write_result(result, pictures.result(), folder)


def redraw(
    paths: Sequence[Path], folder: Path | None, formats: Sequence[str]
) -> Iterator[list[Path]]:
    """The plotting stage alone. Without a folder, the pictures go beside each result."""
    from ensemble_repro.plotting.figure import render

    results = {path.resolve(): (path.parent, read_result(path)) for path in paths}
    names = distinct_names({path: result.spec.name for path, (_, result) in results.items()})
    for path, (beside, result) in results.items():
        named = result.named(names[path]) if folder else result
        files.ensure_writable((folder or beside) / f"{named.spec.name}.{kind}" for kind in formats)
        yield files.write_result(named, render(named, formats), folder or beside, numbers=False)


def save(
    result: Result,
    folder: str | os.PathLike[str] = "figures",
    formats: Sequence[str] = files.USUAL_FORMATS,
    name: str | None = None,
) -> list[Path]:
    """Write the files that `repro run` would, and return their paths."""
    from ensemble_repro.plotting.figure import render

    result = result.named(name or result.spec.name)
    [kinds] = files.prepare_for([result.spec], Path(folder), files.read_formats(formats))
    return files.write_result(result, render(result, kinds) if kinds else {}, Path(folder))
