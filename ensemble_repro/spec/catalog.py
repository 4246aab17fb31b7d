"""The bundled specs by name. Light enough for shell completion to import."""

from pathlib import Path

PAPERS = ("time-domain", "ensemble-teachers")
FOLDERS = (*PAPERS, "beyond")


def bundled() -> dict[str, Path]:
    """Map each bundled spec's name, which is FOLDER/FIGURE, to its file."""
    # Inside the package once it is installed, and beside it in a checkout.
    package = Path(__file__).parents[1]
    root = package / "experiments"
    root = root if root.is_dir() else package.parent / "experiments"
    paths = [path for folder in FOLDERS for path in sorted((root / folder).glob("*.yaml"))]
    return {f"{path.parent.name}/{path.stem}": path for path in paths}


def matching(typed: str) -> list[str]:
    """List the bundled spec of that name, or all those in the folder of that name."""
    name = typed.lower().removesuffix(".yaml").rstrip("/")
    return [each for each in bundled() if name in (each, each.partition("/")[0])]


def of_papers(paper: str | None = None, figure: str | None = None) -> list[Path]:
    """List the papers' own figures: all of them, one paper's, or those of one number."""
    papers = [paper] if paper else PAPERS
    paths = [path for path in bundled().values() if path.parent.name in papers]
    return [path for path in paths if path.stem == figure] if figure else paths
