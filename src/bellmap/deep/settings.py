"""Hold and check the settings of DQN, in a module that both `dqn.py` and training can import."""

from dataclasses import dataclass

from bellmap._util.errors import BellmapError, require_count
from bellmap.learning.learner import Learner
from bellmap.learning.schedules import Schedule, checked_schedule

# The largest value of each whole-number setting. These are round figures, far above ordinary use,
# so that a slip of the keyboard is refused before it exhausts memory.
_MAX_COUNTS = {
    "width": 4096,
    "layers": 16,
    "n": 1000,
    "batch": 65_536,
    "buffer": 10**8,
    "warmup": 10**9,
    "train_every": 10**9,
    "target_every": 10**9,
}


@dataclass(frozen=True, kw_only=True)
class DQNSettings(Learner):
    """The sizes and rates of a deep Q-network. The docstring of `DQN` explains each of them.

    The defaults were tuned on CartPole and Acrobot. See "DQN" in docs/benchmarks.md.
    """

    alpha: Schedule | None = None
    epsilon: Schedule | None = None
    width: int = 128
    layers: int = 2
    n: int = 3
    double: bool = True
    batch: int = 128
    buffer: int = 100_000
    warmup: int = 1000
    train_every: int = 4
    target_every: int = 500
    device: str = "cpu"

    name = "dqn"
    continues = False

    def __post_init__(self) -> None:
        for name in ("alpha", "epsilon"):
            schedule = getattr(self, name)
            if schedule is not None:
                self._set_attribute(name, checked_schedule(name, schedule, high=1))
        for name, maximum in _MAX_COUNTS.items():
            self._set_attribute(name, require_count(name, getattr(self, name), 1, maximum))
        if self.double not in (True, False):
            raise BellmapError(f"double must be true or false, not {self.double!r}")
        self._set_attribute("device", str(self.device))
