"""The settings of a deep Q-network."""

from dataclasses import dataclass

from bellmap._util.errors import BellmapError, require_count
from bellmap.learning.learner import Learner
from bellmap.learning.schedules import Schedule, checked_schedule


@dataclass(frozen=True, kw_only=True)
class DQNSettings(Learner):
    """The sizes and rates of a deep Q-network."""

    alpha: Schedule | None = None
    """Adam's learning rate. By default it falls from 0.002 to 0.0001 over the budget."""
    epsilon: Schedule | None = None
    """The chance of a random action. By default it falls from 1 to 0.05 early in the budget."""
    width: int = 128
    """The units in each hidden layer."""
    layers: int = 2
    """The number of hidden layers."""
    n: int = 3
    """The number of real rewards in each target."""
    double: bool = True
    """Whether the online network picks the action that the target network values."""
    batch: int = 128
    """The transitions in each gradient step."""
    buffer: int = 100_000
    """The latest transitions that are kept for replay."""
    warmup: int = 1000
    """The steps before the first gradient step."""
    train_every: int = 4
    """The steps of play for each gradient step."""
    target_every: int = 500
    """The steps of play between copies to the target network."""
    device: str = "cpu"
    """Where PyTorch trains, such as "cuda". Small networks are quickest on the CPU."""

    name = "dqn"
    continues = False

    def __post_init__(self) -> None:
        for name in ("alpha", "epsilon"):
            if (given := getattr(self, name)) is not None:
                self._keep(name, checked_schedule(name, given, 1))
        limits = {"width": 4096, "layers": 16, "n": 1000, "batch": 65_536, "buffer": 10**8}
        for name, most in (
            limits | dict.fromkeys(("warmup", "train_every", "target_every"), 10**9)
        ).items():
            self._keep(name, require_count(name, getattr(self, name), 1, most))
        if self.double not in (True, False):
            raise BellmapError(f"double must be true or false, not {self.double!r}")
        self._keep("device", str(self.device))
