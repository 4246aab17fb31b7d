"""The engines run as plain Python under NUMBA_DISABLE_JIT=1, with which people debug."""

import json
import os
import subprocess
import sys

import numpy as np

SCRIPT = """
import json, ensemble_repro as er
small = {"N": 12, "t": 1, "runs": 2, "resources": er.Resources(cache=False)}
cases = [
    ("time-domain", {"eta": [0.5, 1], "K": 2, "dt": 1, "schedule": "cosine", "tau": 3}),
    ("time-domain", {"eta": 1, "engine": "direct", "inputs": "binary", "test_inputs": 5}),
    ("time-domain", {"eta": 11, "t": 60}),
    ("time-domain", {"eta": 1, "rule": "adatron", "l_0": 0}),
    ("space-domain", {"eta": 1, "K": 5, "sigma_J2": 0.2}),
    ("committee", {"eta": 1, "K": 2, "M": 2}),
]
found = [er.simulate(model, **small | given).values["eps_g"] for model, given in cases]
print(json.dumps([each.ravel().tolist() for each in found]))
"""


def test_plain_python_gives_the_compiled_numbers():
    compiled, plain = (
        subprocess.run(
            [sys.executable, "-c", SCRIPT],
            env=os.environ | {"NUMBA_DISABLE_JIT": disabled},
            capture_output=True,
            text=True,
            check=True,
        )
        for disabled in "01"
    )
    ours, theirs = (np.concatenate(json.loads(each.stdout)) for each in (plain, compiled))
    np.testing.assert_allclose(ours, theirs, rtol=1e-8)
