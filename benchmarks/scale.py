"""Wall time and peak memory of whole processes: start-up and big maps. Needs Linux."""

import tempfile
from pathlib import Path

from families import random_map
from measuring import compiled_command, print_row, print_setting, process_cost

COSTS = "--step-reward -1 --goal-reward -1"
START_UP_COMMANDS = [
    "--help",
    "solve forest",
    "learn FrozenLake8x8-v1 -o lake.png",
]
COMPILED_COMMANDS = [
    f"solve maze.txt --slip 0.2 {COSTS}",
    f"solve lake.txt --slip 2/3 {COSTS} --hole-reward -1000 --gamma 0.999",
    f"solve huge.txt --slip 0.2 {COSTS}",
]
PROGRAMS = {
    "peer: import NumPy and scipy.sparse.linalg": "import scipy.sparse.linalg",
    "build a 1000x1000 map": "import bellmap; bellmap.load('maze.txt', slip=0.2)",
}


def write_inputs(folder):
    (folder / "maze.txt").write_text(random_map(1000, 0, "#", 0.2))
    (folder / "huge.txt").write_text(random_map(3000, 0, "#", 0.2))
    (folder / "lake.txt").write_text(random_map(1000, 0, "H", 0.05))


def main():
    print_setting("numpy")
    print_row("Process", "Seconds", "MB", header=True)
    jobs = {title: ["-c", code] for title, code in PROGRAMS.items()}
    jobs |= {f"`bellmap {line}`": ["-m", "bellmap", *line.split()] for line in START_UP_COMMANDS}
    jobs |= {f"`bellmap {line}`": compiled_command(line) for line in COMPILED_COMMANDS}
    with tempfile.TemporaryDirectory() as folder:
        write_inputs(Path(folder))
        for title, arguments in jobs.items():
            seconds, megabytes = process_cost(
                arguments, folder, 1 if "huge.txt" in arguments else 3
            )
            print_row(title, f"{seconds:.2f}", f"{megabytes:.0f}")


if __name__ == "__main__":
    main()
