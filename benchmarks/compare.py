"""Three learners x 100 seeds x a million steps: the whole command, on one core and on all."""

import tempfile

from measuring import print_row, print_setting, process_cost

from bellmap.core.cores import usable_cores

LINE = "compare FrozenLake8x8-v1 --learner q-learning --learner sarsa --learner expected-sarsa"
LINE += " -o curves.png -o runs.csv"
CASES = (100, 1_000_000, 1), (100, 1_000_000, usable_cores()), (100, 4_000_000, usable_cores())


def main():
    print_setting("numba")
    print_row("Seeds", "Steps", "Workers", "Seconds", "MB", header=True)
    with tempfile.TemporaryDirectory() as folder:
        for seeds, steps, workers in CASES:
            line = f"-m bellmap {LINE} --seeds {seeds} --steps {steps} --workers {workers}"
            seconds, megabytes = process_cost(line.split(), folder, repeats=2)
            print_row(seeds, f"{steps:,}", workers, f"{seconds:.1f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    main()
