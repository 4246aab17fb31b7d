"""A real Dask scheduler and workers, on loopback."""

import json
import os
import pickle
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from distributed import Client
from distributed.protocol.pickle import dumps
from test_long_jobs import wait_until

import ensemble_repro as er
from ensemble_repro.execution import cluster

LOOPBACK = "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"


@pytest.fixture
def dask():
    started = []

    def start(*arguments, **env):
        command = [Path(sys.executable).with_name("dask"), *arguments, *LOOPBACK]
        started.append(subprocess.Popen(command, env=os.environ | env, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_cluster_gives_the_local_numbers_and_refuses_other_versions(dask, repro, write_spec):
    dask("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
    listing = Path("scheduler.json")
    wait_until(lambda: listing.exists() and listing.read_text().strip().endswith("}"))
    address = json.loads(listing.read_text())["address"]
    worker = "worker", address, "--nthreads", "1", "--no-nanny"
    workers = [dask(*worker), dask(*worker)]
    with Client(address) as client:
        client.wait_for_workers(2, timeout=60)

        spec = write_spec()
        repro("run", spec, "--scheduler", address, "--no-cache", "--format", "png")
        er.save(er.run(spec), "local", formats=[])
        assert Path("figures/my.csv").read_bytes() == Path("local/my.csv").read_bytes()

        searched = {"rule": "hebb", "eta": "optimal", "R_0": 0.5, "t": [1, 2], "theory_only": True}
        remote = er.Resources(scheduler=address, cache=False)
        ours, theirs = (er.run(spec, resources=r, **searched) for r in (None, remote))
        assert ours.table["value"].tolist() == theirs.table["value"].tolist()
        assert any(client.run(lambda: "scipy.integrate" in sys.modules).values())

        steep = {"N": 30, "spectrum": 1, "K": "inf", "eta": "optimal", "sigma_B2": 0.2}
        steep = {
            "model": "regression",
            "parameters": steep,
            "x": {"t_end": [1, 2]},
            "simulation": {},
        }
        ours, theirs = (er.run(steep, resources=r) for r in (None, remote))
        assert ours.table["value"].tolist() == theirs.table["value"].tolist()

        killed_at = []

        def kill_one_midway(share):
            if share > 0.2 and not killed_at:
                killed_at.append(share)
                workers[0].kill()

        remote = er.Resources(scheduler=address, cache=False, progress=kill_one_midway)
        ours, theirs = (er.run(spec, N=20_000, runs=300, resources=r) for r in (None, remote))
        assert ours.table["value"].tolist() == theirs.table["value"].tolist()
        assert killed_at[0] < 0.9

        shutil.copytree(Path(er.__file__).parent, "other/ensemble_repro")
        with Path("other/ensemble_repro/__init__.py").open("a") as file:
            file.write('__version__ = "0.0.1"\n')
        dask(*worker, PYTHONPATH="other")
        wait_until(lambda: len(client.nthreads()) == 2)
        refusal = repro("run", spec, "--scheduler", address, "--no-cache", code=2).stderr
        assert "has ensemble-repro 0.0.1" in refusal and "install the same versions" in refusal


@pytest.mark.parametrize(("scheme", "fix"), [("", "dask scheduler"), ("tls://", "certificates")])
def test_an_unreachable_scheduler_is_named(repro, write_spec, monkeypatch, scheme, fix):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"{scheme}127.0.0.1:{unused.getsockname()[1]}"
        refusal = repro("run", write_spec(), "--scheduler", address, code=2).stderr
    assert f"no Dask scheduler answers at {address}" in refusal and fix in refusal


def test_the_documented_commands_listen_only_on_this_machine():
    page = (Path(__file__).parents[2] / "docs/long-jobs.md").read_text("utf-8")
    commands = [line for line in page.splitlines() if line.startswith("dask ")]
    assert len(commands) == 2 and all(" ".join(LOOPBACK) in line for line in commands)


def test_the_version_check_sends_no_bytecode():
    client = Mock()
    listed = {"packages": {"distributed": "1"}}
    client.get_versions.return_value = {"scheduler": listed, "workers": {"w": listed}}
    client.run.return_value = {"w": ModuleNotFoundError("ensemble_repro")}
    with pytest.raises(er.ClusterError, match="the scheduler has Dask 1, but"):
        cluster._require_same_dask(client, "2")
    with pytest.raises(er.ClusterError, match="the worker at w has no usable"):
        cluster._require_same_code(client)
    for call in client.run, client.run_on_scheduler:
        assert dumps(call.call_args.args) == pickle.dumps(call.call_args.args, protocol=5)


def test_a_scheduler_that_speaks_otherwise_is_named(repro, write_spec, monkeypatch):
    monkeypatch.setattr("distributed.Client", Mock(side_effect=TypeError("n_workers")))
    refusal = repro("run", write_spec(), "--scheduler", "127.0.0.1:0", code=2).stderr
    assert "version of Dask" in refusal


def test_without_the_extra_the_error_says_how_to_install_it(repro, write_spec, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    refusal = repro("run", write_spec(), "--scheduler", "127.0.0.1:0", code=2).stderr
    assert 'pip install ".[cluster]"' in refusal
