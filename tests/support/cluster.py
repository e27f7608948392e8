"""A Dask cluster on loopback, whose workers are real processes."""

import contextlib
import subprocess
import sys

from tests.support.processes import holds_eventually

ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextlib.contextmanager
def scheduler_in_process():
    """Yield the client of a scheduler that runs in this process."""
    from distributed import Client, LocalCluster

    with (
        LocalCluster(
            n_workers=0,
            processes=False,
            protocol="tcp",
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False, timeout=60) as client,
    ):
        yield client


@contextlib.contextmanager
def scheduler_process(folder):
    """Yield a scheduler that can be killed, and its client."""
    from distributed import Client

    file = folder / "scheduler.json"
    command = [sys.executable, "-m", "dask", "scheduler", "--port", "0", "--scheduler-file", file]
    with subprocess.Popen([*command, *ON_LOOPBACK], stderr=subprocess.DEVNULL) as process:
        try:
            assert holds_eventually(lambda: file.exists() and file.read_text().endswith("}"))
            with Client(scheduler_file=str(file), set_as_default=False, timeout=60) as client:
                yield process, client
        finally:
            process.kill()


class WorkerProcesses:
    """Starts and kills workers, in a folder from which they can import nothing of the tests."""

    def __init__(self, client, folder):
        self.client = client
        self._folder = folder
        self._processes = []

    def running(self):
        return [process for process in self._processes if process.poll() is None]

    def have_at_least(self, n_workers):
        """Start any workers that are missing, and wait until the scheduler has only these."""
        options = ["--nthreads", "2", "--no-nanny", "--memory-limit", "4GB", *ON_LOOPBACK]
        command = [sys.executable, "-m", "dask", "worker", self.client.scheduler.address]
        for _ in range(n_workers - len(self.running())):
            self._processes.append(
                subprocess.Popen([*command, *options], cwd=self._folder, stderr=subprocess.DEVNULL)
            )
        assert holds_eventually(lambda: self._n_ready() == len(self.running()))

    def _n_ready(self):
        workers = self.client.scheduler_info(n_workers=-1)["workers"].values()
        return sum(worker.get("status", "running") == "running" for worker in workers)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
