"""Makes a virtual environment, and installs into it from wheels, at the pinned versions.

Usage: python .ci/install.py FOLDER REQUIREMENT...

uv is several times as fast as pip, but does not read pip's settings, so they are passed on to it.
Where uv still fails, pip does the work.
"""

import ast
import os
import subprocess
import sys
import venv
from pathlib import Path

PINS = Path(__file__).resolve().parents[1] / "requirements.txt"
FROM_WHEELS = "--quiet", "--only-binary", ":all:", "--constraint", PINS.as_uri()
UV_VARIABLES = {
    "index-url": "UV_INDEX_URL",
    "extra-index-url": "UV_EXTRA_INDEX_URL",
    "find-links": "UV_FIND_LINKS",
    "trusted-host": "UV_INSECURE_HOST",
    "cert": "SSL_CERT_FILE",
    "client-cert": "SSL_CLIENT_CERT",
    "proxy": "ALL_PROXY",
}


def succeeds(
    *command: str | Path, env: dict[str, str] | None = None, quietly: bool = False
) -> bool:
    return subprocess.run(command, env=env, capture_output=quietly).returncode == 0


def pip_settings(listing: str) -> dict[str, str]:
    """From the output of `pip config list`, with pip's own order of precedence."""
    listed = [line.split("=", 1) for line in listing.splitlines()]
    return {
        key.removeprefix(section): ast.literal_eval(value)
        for section in ("global.", "install.", ":env:.")
        for key, value in listed
        if key.startswith(section)
    }


def uv_environment(settings: dict[str, str]) -> dict[str, str]:
    passed = {"UV_INDEX_STRATEGY": "unsafe-best-match"}  # pip's way with several indexes
    for key in settings.keys() & UV_VARIABLES:
        separator = "," if key == "find-links" else " "
        passed[UV_VARIABLES[key]] = separator.join(settings[key].split())
    return {**passed, **os.environ}


def install(folder: Path, requirements: list[str]) -> bool:
    python, uv = folder / "bin/python", folder / "bin/uv"
    if not (python.exists() and (folder / f"lib/python3.{sys.version_info.minor}").is_dir()):
        venv.create(folder, symlinks=True, clear=(folder / "pyvenv.cfg").exists())
    pip: list[str | Path] = [sys.executable, "-m", "pip"]
    # Borrowing this Python's pip saves the seconds that unpacking another takes.
    if not succeeds(
        sys.executable, "-c", "import pip; assert pip.__version__ > '23'", quietly=True
    ):
        pip = [python, "-m", "pip"]
        if not succeeds(python, "-m", "ensurepip", "--upgrade", quietly=True):
            sys.exit("This Python has no pip. On Debian and Ubuntu, install python3-venv.")
    pip_install = *pip, "--python", python, "install", "--no-compile", *FROM_WHEELS
    if uv.exists() or succeeds(*pip_install, "uv"):
        settings = pip_settings(subprocess.check_output([*pip, "config", "list"], text=True))
        offline = settings.get("no-index", "no").lower() in ("1", "true", "yes", "on")
        options = ["--python", str(python), *FROM_WHEELS, *["--no-index"] * offline]
        if "--editable" in requirements:
            options += "--no-binary", "ensemble-repro"
        if succeeds(
            uv, "pip", "install", *options, "pip", *requirements, env=uv_environment(settings)
        ):
            return True
    print("Trying pip in place of uv.", file=sys.stderr)
    return succeeds(*pip_install, "pip", *requirements)


if __name__ == "__main__" and not install(Path(sys.argv[1]), sys.argv[2:]):
    sys.exit(
        "The versions in requirements.txt could not be installed from wheels. If this machine has "
        "none, `pip install .` takes other versions."
    )
