"""Compiled code on disk, and the engines as plain Python, in which people debug them."""

import json
import os
import subprocess
import sys

import numpy as np

SIMULATIONS = """
import json, ensemble_repro as er
small = {"N": 12, "t": 1, "runs": 2, "resources": er.Resources(cache=False)}
cases = [
    ("time-domain", {"eta": [0.5, 1], "K": 2, "dt": 1, "schedule": "cosine", "tau": 3}),
    ("time-domain", {"eta": 1, "engine": "direct", "inputs": "binary", "test_inputs": 5}),
    ("time-domain", {"eta": 11, "t": 60}),
    ("time-domain", {"eta": 1, "rule": "adatron", "l_0": 0}),
    ("space-domain", {"eta": 1, "K": 5, "sigma_J2": 0.2}),
    ("time-domain", {"eta": 1, "K": float("inf"), "t_end": 2, "ema_time": 0.5}),
    ("regression", {"eta": 1, "K": float("inf"), "t_end": 2, "momentum": 0.5}),
    ("committee", {"eta": 1, "K": 2, "M": 2}),
]
found = [er.simulate(model, **small | given).values["eps_g"] for model, given in cases]
print(json.dumps([each.ravel().tolist() for each in found]))
"""


def printed(script, **environment):
    return subprocess.check_output([sys.executable, "-c", script], env=os.environ | environment)


def test_plain_python_gives_the_compiled_numbers(capsys):
    exec(SIMULATIONS, {})
    outputs = capsys.readouterr().out, printed(SIMULATIONS, NUMBA_DISABLE_JIT="1")
    compiled, plain = (np.concatenate(json.loads(each)) for each in outputs)
    np.testing.assert_allclose(plain, compiled, rtol=1e-8)


def test_a_second_process_compiles_nothing():
    script = "import ensemble_repro as er; er.simulate('time-domain', eta=1, t=1, N=10, runs=1)"
    exec(script, {})
    log = printed(script, NUMBA_DEBUG_CACHE="1", REPRO_CACHE_DIR="another store")
    assert b"data loaded" in log and b"data saved" not in log


def test_a_damaged_file_of_compiled_code_is_replaced(tmp_path):
    script = (
        "import numpy as np; from ensemble_repro import compiling\n"
        "from ensemble_repro.simulation import vectors\n"
        "x = np.ones(1); compiling.compiled(vectors.assign, x, 3.0, x)(x, 3.0, x); print(*x)"
    )
    for suffix in None, "nbi", "nbc":
        if suffix:
            [kept] = tmp_path.rglob(f"*.{suffix}")
            kept.write_bytes(b"")
        assert printed(script, NUMBA_CACHE_DIR=str(tmp_path)) == b"3.0\n"
    assert all(path.stat().st_size for path in tmp_path.rglob("*.nb?"))
