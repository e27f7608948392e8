"""The online and target networks, and their gradient steps. This is all that uses PyTorch."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

from bellmap._util.errors import BellmapError
from bellmap.deep.replay_buffer import Batch
from bellmap.deep.settings import DQNSettings
from bellmap.results.network import Network

Layers = Sequence[torch.Tensor]


class QNetworks:
    """Inside, inputs are standardised and rewards are scaled to about 1; `network` undoes both."""

    def __init__(
        self, settings: DQNSettings, n_inputs: int, n_actions: int, random: np.random.Generator
    ) -> None:
        self._settings, self._device = settings, _device_named(settings.device)
        self.centre, self.spread, self.reward_unit = np.zeros(n_inputs), np.ones(n_inputs), 1.0
        sizes = n_inputs, *[settings.width] * settings.layers, n_actions
        self._online = [
            self._tensor(random.uniform(-1, 1, shape) / np.sqrt(before)).requires_grad_()
            for before, after in itertools.pairwise(sizes)
            for shape in ((before, after), (after,))
        ]
        self.copy_to_target()
        self._optimiser = torch.optim.Adam(self._online, fused=True)

    def copy_to_target(self) -> None:
        """Make the target network a copy of the online one."""
        self._target = [each.detach().clone() for each in self._online]

    def learn(self, batch: Batch, rate: float) -> None:
        """Take a gradient step on each slice of `batch`, whose points are the network's inputs."""
        now, then = (
            self._tensor((each - self.centre) / self.spread)
            for each in (batch.point, batch.next_point)
        )
        action = torch.as_tensor(batch.action, device=self._device)
        reward, discount = (
            self._tensor(batch.reward / self.reward_unit),
            self._tensor(batch.discount),
        )
        forbidden = self._tensor(np.where(batch.next_legal, 0, -np.inf))
        self._optimiser.param_groups[0]["lr"] = rate
        for first in range(0, len(action), self._settings.batch):
            part = slice(first, first + self._settings.batch)
            with torch.no_grad():
                valued = _q(self._target, then[part])
                ranked = _q(self._online, then[part]) if self._settings.double else valued
                target = targets(reward[part], discount[part], ranked + forbidden[part], valued)
            played = _q(self._online, now[part]).gather(1, action[part, None])[:, 0]
            self._optimiser.zero_grad()
            torch.nn.functional.smooth_l1_loss(played, target).backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()

    def network(self) -> Network:
        """Return a copy that takes raw inputs, and gives Q-values in the rewards' own unit."""
        arrays = [each.detach().cpu().numpy().astype(np.float64) for each in self._online]
        weights, biases = arrays[::2], arrays[1::2]
        if not np.isfinite(biases[-1]).all():
            raise BellmapError(
                "the network diverged; lower alpha, and check that observations are finite"
            )
        weights[0] /= self.spread[:, None]
        biases[0] -= self.centre @ weights[0]
        weights[-1] *= self.reward_unit
        biases[-1] *= self.reward_unit
        return Network(weights, biases)

    def _tensor(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)


def targets(
    reward: torch.Tensor, discount: torch.Tensor, ranked: torch.Tensor, valued: torch.Tensor
) -> torch.Tensor:
    """Return r + discount x valued(s', argmax over a of ranked(s', a)), as in double DQN."""
    return reward + discount * valued.gather(1, ranked.argmax(1, keepdim=True))[:, 0]


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Small matrices gain nothing from more, and results then do not depend on the core count."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


def _q(layers: Layers, inputs: torch.Tensor) -> torch.Tensor:
    for weights, bias in zip(layers[:-2:2], layers[1::2], strict=False):
        inputs = torch.addmm(bias, inputs, weights).relu_()
    return torch.addmm(layers[-1], inputs, layers[-2])


def _device_named(name: str) -> torch.device:
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise BellmapError(
            f"PyTorch cannot use the device {name!r}: {str(error).splitlines()[0]}"
        ) from None
