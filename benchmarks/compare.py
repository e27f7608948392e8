"""Three learners x 100 seeds x a million steps: the whole command, on one core and on all."""

import tempfile

from loky import cpu_count
from measuring import best_time, print_row, print_setting, process_cost

import bellmap as bm

LINE = "compare FrozenLake8x8-v1 --learner q-learning --learner sarsa --learner expected-sarsa"
LINE += " -o curves.png -o runs.csv"
CASES = (100, 1_000_000, 1), (100, 1_000_000, cpu_count()), (100, 2_000_000, cpu_count())


def main():
    print_setting("numba")
    print_row("Seeds", "Steps", "Workers", "Seconds", "MB", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for seeds, steps, workers in CASES:
            line = f"-m bellmap {LINE} --seeds {seeds} --steps {steps} --workers {workers}"
            seconds, megabytes = process_cost(line.split(), folder, repeats=2)
            print_row(seeds, f"{steps:,}", workers, f"{seconds:.1f}", f"{megabytes:.0f}")

    job = bm.load("FrozenLake8x8-v1"), [bm.QLearning(), bm.Sarsa(), bm.ExpectedSarsa()]
    one, every = (
        best_time(lambda n=n: bm.compare(*job, seeds=100, steps=1_000_000, workers=n), 1)[0]
        for n in (1, cpu_count())
    )
    print(f"\nWithout start-up and drawing: {one:.1f} s and {every:.1f} s, {one / every:.2f}x")


if __name__ == "__main__":
    main()
