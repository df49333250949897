"""Results do not depend on where the work runs. The cluster is real, and on loopback only."""

import json
import subprocess
import sys
import threading
import time

import joblib
import pytest
from distributed import Client, LocalCluster

import cbai_opt as cb

INSTANCE = cb.example("risk-gaussian")


def all_three(n_jobs):
    return (
        cb.simulate(INSTANCE, runs=30, n_jobs=n_jobs).to_dict(),
        cb.sweep(
            lambda gap: cb.Instance(cb.Maximize(cb.Gaussian([gap, 0]))), gap=[1, 2, 3, 4], n_jobs=n_jobs
        ).to_dict(),
        cb.validate(lambda instance: 100.0, cb.random_instances(4), method="direct", n_jobs=n_jobs).to_dict(),
    )


def test_cores():
    assert all_three(2) == all_three(1)


@pytest.fixture
def cluster(tmp_path):
    def start(*arguments):
        shared = [
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            tmp_path / "s.json",
        ]
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *shared], stderr=subprocess.DEVNULL, cwd=tmp_path
        )

    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)),
    ]
    try:
        with Client(scheduler_file=str(tmp_path / "s.json"), timeout=90) as client:
            client.wait_for_workers(2, timeout=90)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_even_if_a_worker_dies(cluster):
    client, workers = cluster
    serial, long_serial = all_three(1), cb.simulate(INSTANCE, runs=1500).to_dict()
    command = ["simulate", "example:risk-gaussian", "--runs", "30", "--json", "--scheduler", client.scheduler.address]
    printed = subprocess.run([sys.executable, "-m", "cbai_opt", *command], capture_output=True, check=True).stdout
    assert json.loads(printed)["stopping_times"] == serial[0]["stopping_times"]

    def kill_when_busy():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if all(client.processing().values()):
                workers[0].kill()
                return
            time.sleep(0.02)

    with joblib.parallel_config(backend="dask"):
        assert all_three(-1) == serial
        killer = threading.Thread(target=kill_when_busy)
        killer.start()
        assert cb.simulate(INSTANCE, runs=1500, n_jobs=-1).to_dict() == long_serial
        killer.join()
    assert workers[0].poll() is not None


def test_a_scheduler_with_no_workers(run, monkeypatch):
    configure = joblib.parallel_config
    monkeypatch.setattr(joblib, "parallel_config", lambda backend: configure(backend, wait_for_workers_timeout=0.1))
    with LocalCluster(n_workers=0, host="127.0.0.1", scheduler_port=0, dashboard_address="127.0.0.1:0") as empty:
        address = empty.scheduler_address
        for command in ("simulate", "compare"):
            code, _, error = run(command, "example:risk-gaussian", "--runs", "3", "--scheduler", address)
            assert code == 2
            assert f"{address!r} has no workers" in error
            assert f"dask worker {address}" in error
        with Client(empty), joblib.parallel_config("dask"), pytest.raises(cb.InputError, match="no workers"):
            cb.simulate(INSTANCE, runs=3, n_jobs=2)
