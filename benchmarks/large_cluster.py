"""What a solve on a cluster sends in each pass and each round, and how long a pass takes.

    python benchmarks/large_cluster.py [WORKERS] [de_moor | hendrix | machines | lost_sales]

The workers are processes on this machine, with one thread each. Bytes are counted as they are
written to Dask's sockets. A round is a backup and the sweeps that follow it. The same model is then
solved in this process on one thread, which gives the work of each pass.
"""

import collections
import statistics
import sys
import threading
import time
from unittest import mock

import large_models as models
import numpy as np
from distributed import Client, LocalCluster
from distributed.comm import tcp

import bellmap as bm
from bellmap.planning.factored.bellman import BellmanOperator

MODELS = {
    "de_moor": lambda: models.de_moor(5, 2),
    "hendrix": lambda: models.hendrix(3, 7, 3, 20, 4),
    "machines": models.machines,
    "lost_sales": models.lost_sales,
}
Pass = collections.namedtuple("Pass", "kind seconds cpu_seconds client scheduler workers")


def count_bytes():
    """From now on, add up what each thread of this process writes to Dask's sockets."""
    tcp.bytes_by_thread = collections.Counter()
    write = tcp.TCP.write

    async def counting_write(*arguments, **options):
        n_bytes = await write(*arguments, **options)
        tcp.bytes_by_thread[threading.get_ident()] += n_bytes
        return n_bytes

    tcp.TCP.write = counting_write


def bytes_so_far(client):
    """Return what the client, the scheduler and all workers have written."""
    by_workers = sum(client.run(lambda: tcp.bytes_by_thread.total()).values())
    # The scheduler is a thread of this process.
    by_scheduler = tcp.bytes_by_thread[client.run_on_scheduler(lambda: threading.get_ident())]
    return np.array([tcp.bytes_by_thread.total() - by_scheduler, by_scheduler, by_workers])


def measure(mdp, client=None):
    """Solve a model, and return the solution and its passes."""
    passes = []

    def measured(name):
        method = getattr(BellmanOperator, name)

        def call(*arguments):
            kind = "backup" if passes else "first backup"
            if name == "expect":
                kind = "first sweep" if passes[-1].kind.endswith("backup") else "sweep"
            before = bytes_so_far(client) if client else np.zeros(3)
            start = np.array([time.perf_counter(), time.process_time()])
            result = method(*arguments)
            times = np.array([time.perf_counter(), time.process_time()]) - start
            after = bytes_so_far(client) if client else before
            passes.append(Pass(kind, *times, *(after - before)))
            return result

        return mock.patch.object(BellmanOperator, name, call)

    with measured("backup"), measured("expect"):
        return bm.solve(mdp, threads=1, cluster=client), passes


def median_of(passes, kind):
    """Return the medians over the passes of one kind."""
    figures = [each[1:] for each in passes if each.kind == kind]
    return Pass(kind, *map(statistics.median, zip(*figures, strict=True)))


def main(n_workers="2", name="de_moor"):
    cluster = LocalCluster(
        n_workers=int(n_workers),
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    )
    with cluster, Client(cluster.scheduler_address) as client:
        count_bytes()
        client.run(count_bytes)
        mdp = bm.from_variables(**MODELS[name]())
        solution, passes = measure(mdp, client)
    local_solution, local_passes = measure(bm.from_variables(**MODELS[name]()))

    difference = np.abs(solution.V - local_solution.V).max()
    print(f"{name}: {mdp.n_states:,} states, {n_workers} workers; V differs by {difference:.1e}")
    print("| Pass | Count | Seconds | CPU seconds alone | Bytes a state from the client ", end="")
    print("| From the scheduler | From all workers |\n|---|---|---|---|---|---|---|")
    for kind, count in collections.Counter(each.kind for each in passes).items():
        usual = median_of(passes, kind)
        alone = median_of(local_passes, kind)
        sent = " | ".join(f"{n_bytes / mdp.n_states:.1f}" for n_bytes in usual[3:])
        print(f"| {kind} | {count} | {usual.seconds:.3f} | {alone.cpu_seconds:.3f} | {sent} |")

    total = Pass("all", *np.sum([each[1:] for each in passes], axis=0))
    sent = ", ".join(f"{n_bytes / solution.iterations / 1e6:.0f}" for n_bytes in total[3:])
    print(f"{solution.iterations} rounds. MB a round from the client, scheduler, workers: {sent}")
    alone = sum(each.cpu_seconds for each in local_passes)
    print(f"All passes: {total.seconds:.1f} s on the cluster, and {alone:.1f} s of CPU alone")


if __name__ == "__main__":
    main(*sys.argv[1:])
