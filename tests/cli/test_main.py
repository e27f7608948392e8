"""The command starts quickly, and ends with one message and the right status."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import bellmap as bm


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve FrozenLake-v0", "use FrozenLake-v1"),
        ("solve ragged.txt", "ragged.txt: line 2 has 2 cells"),
        ("solve plan.csv", "give gamma"),
        ("solve plan.csv --gamma 0.9 -o plan.csv", "it is the input"),
        ("solve forest --gamma lots", "--gamma"),
        ("solve forest --gama 0.9", "--gamma"),
        ("solve forest -o out.doc", "end the name in"),
        ("solve forest --plot q", "needs a map"),
        ("solve Taxi-v4 --env-arg fickle_passenger=true", "fickle_passenger"),
        ("solve Taxi-v4 --env-arg rainy", "NAME=VALUE"),
        ("learn Taxi-v4 --steps 1e14 -o nowhere/taxi.png", "nowhere does not exist"),
        ("learn forest --learner sarza", "did you mean sarsa"),
        ("learn forest --alpha 2", "alpha is 2"),
        ("learn forest --set alfa=1", "did you mean alpha"),
        ("learn FrozenLake-v1 --live --horizon 200", "max_episode_steps=200"),
        ("learn Acrobot-v1 --learner dyna-q", "give bins"),
        ("audit forest", "exactly one"),
        ("audit FrozenLake8x8-v1 --q q.npy", "(16, 4)"),
        ("show plan.csv", "needs an objective"),
        ("show forest -o forest.npz", "saved as a table"),
    ],
)
def test_bad_input_exits_2_with_one_message(ask, run_cli, folder, line, cause):
    (folder / "ragged.txt").write_text("S..\n.G\n")
    np.save("q.npy", np.zeros((16, 4)))
    status, out, err = run_cli(line)
    assert (status, out, err.count("bellmap:")) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy"}),
        (["solve", "russell-norvig"], {"numba", "matplotlib", "gymnasium", "pandas", "torch"}),
    ],
)
def test_heavy_libraries_load_only_when_used(arguments, unused):
    code = f"import sys; from bellmap.cli.main import main; main({arguments}); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert b"bellmap.cli" in loaded.split()
    assert not unused.intersection(loaded.decode(errors="replace").split())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_ctrl_c_keeps_what_was_learned(folder):
    code = (
        "import sys, bellmap as bm; from bellmap.cli.main import main;"
        "bm.learn(bm.load('FrozenLake-v1'), steps=9); print(flush=True);"
        "sys.exit(main('learn FrozenLake-v1 --steps 1e13 -o run.npz'.split()))"
    )
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1.5)
        process.send_signal(signal.SIGINT)
        assert b"interrupted" in process.communicate(timeout=60)[0]
    assert process.returncode == 130
    assert bm.open_result("run.npz").steps > 0
