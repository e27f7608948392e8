"""The online and target networks, and their gradient steps. This is all that uses PyTorch."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from bellmap._util.errors import BellmapError
from bellmap.deep.replay_buffer import Batch
from bellmap.deep.settings import DQNSettings
from bellmap.results.network import Network


class DenseLayer(NamedTuple):
    """A layer that computes inputs @ weights + bias."""

    weights: torch.Tensor
    bias: torch.Tensor


class QNetworks:
    """The online network, which is trained, and the target network, which is an earlier copy of it.

    Both work on standardised inputs and on rewards of about size 1, so that one learning rate suits
    many tasks. `export` folds both scalings into the weights, so no other code meets them.

    Attributes:
        input_mean: What is subtracted from each input.
        input_scale: What each input is then divided by.
        reward_scale: What rewards are divided by.
    """

    def __init__(
        self, settings: DQNSettings, n_inputs: int, n_actions: int, random: np.random.Generator
    ) -> None:
        self._settings = settings
        self._device = _require_device(settings.device)
        self.input_mean = np.zeros(n_inputs)
        self.input_scale = np.ones(n_inputs)
        self.reward_scale = 1.0

        hidden_sizes = [settings.width] * settings.layers
        sizes = [n_inputs, *hidden_sizes, n_actions]
        self._online: list[DenseLayer] = []
        parameters = []
        for fan_in, fan_out in itertools.pairwise(sizes):
            layer = self._random_layer(fan_in, fan_out, random)
            self._online.append(layer)
            parameters += [layer.weights, layer.bias]
        self.copy_to_target()
        self._optimiser = torch.optim.Adam(parameters, fused=True)

    def _random_layer(self, fan_in: int, fan_out: int, random: np.random.Generator) -> DenseLayer:
        """Draw a layer's parameters uniformly from within 1 / sqrt(fan_in) of 0.

        They come from the run's own generator, so PyTorch's global one is neither read nor changed.
        """
        weights = self._tensor(random.uniform(-1, 1, (fan_in, fan_out)) / np.sqrt(fan_in))
        bias = self._tensor(random.uniform(-1, 1, fan_out) / np.sqrt(fan_in))
        return DenseLayer(weights.requires_grad_(), bias.requires_grad_())

    def copy_to_target(self) -> None:
        """Make the target network a copy of the online one."""
        self._target = [
            DenseLayer(layer.weights.detach().clone(), layer.bias.detach().clone())
            for layer in self._online
        ]

    def learn(self, batch: Batch, learning_rate: float) -> None:
        """Take a step of Adam on the Huber loss between Q(s, a) and its target, for each minibatch.

        `batch` holds several minibatches in a row. Its points must already be the network's inputs.
        """
        inputs = self._standardise(batch.point)
        next_inputs = self._standardise(batch.next_point)
        action = torch.as_tensor(batch.action, device=self._device)
        reward = self._tensor(batch.reward / self.reward_scale)
        discount = self._tensor(batch.discount)
        # Adding this to Q-values keeps the argmax away from illegal actions.
        illegal_penalty = self._tensor(np.where(batch.next_legal, 0, -np.inf))
        self._optimiser.param_groups[0]["lr"] = learning_rate

        minibatch_size = self._settings.batch
        for first in range(0, len(action), minibatch_size):
            rows = slice(first, first + minibatch_size)
            with torch.no_grad():
                valuing_q = _forward(self._target, next_inputs[rows])
                if self._settings.double:
                    choosing_q = _forward(self._online, next_inputs[rows])
                else:
                    choosing_q = valuing_q
                choosing_q = choosing_q + illegal_penalty[rows]
                target = td_targets(reward[rows], discount[rows], choosing_q, valuing_q)

            q = _forward(self._online, inputs[rows])
            q_of_action = q.gather(1, action[rows, None])[:, 0]
            self._optimiser.zero_grad()
            loss = torch.nn.functional.smooth_l1_loss(q_of_action, target)
            loss.backward()  # type: ignore[no-untyped-call]
            self._optimiser.step()

    def export(self) -> Network:
        """Return the online network in NumPy, taking raw inputs and giving unscaled Q-values."""
        weights = [_to_numpy(layer.weights) for layer in self._online]
        biases = [_to_numpy(layer.bias) for layer in self._online]
        if not np.isfinite(biases[-1]).all():
            raise BellmapError(
                "the network diverged; lower alpha, and check that observations are finite"
            )
        # ((x - mean) / scale) @ W + b = x @ (W / scale) + (b - mean @ (W / scale)).
        weights[0] /= self.input_scale[:, None]
        biases[0] -= self.input_mean @ weights[0]
        weights[-1] *= self.reward_scale
        biases[-1] *= self.reward_scale
        return Network(weights, biases)

    def _standardise(self, inputs: Any) -> torch.Tensor:
        return self._tensor((inputs - self.input_mean) / self.input_scale)

    def _tensor(self, array: Any) -> torch.Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)


def td_targets(
    reward: torch.Tensor, discount: torch.Tensor, choosing_q: torch.Tensor, valuing_q: torch.Tensor
) -> torch.Tensor:
    """Return r + discount x valuing_q(s', argmax over a of choosing_q(s', a)), for each row.

    This is the target of double DQN. If the two are the same Q-values, it is that of plain DQN.
    """
    best_action = choosing_q.argmax(1, keepdim=True)
    next_value = valuing_q.gather(1, best_action)[:, 0]
    return reward + discount * next_value


@contextlib.contextmanager
def training_mode() -> Iterator[None]:
    """Run PyTorch on one thread, with gradients on even if the caller has turned them off.

    Small matrices gain nothing from more threads, and results then do not depend on the core count.
    """
    previous_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(previous_threads)


def _forward(layers: Sequence[DenseLayer], inputs: torch.Tensor) -> torch.Tensor:
    """Return the Q-values for each row of inputs. Every layer but the last ends in a ReLU."""
    activations = inputs
    for layer in layers[:-1]:
        activations = torch.addmm(layer.bias, activations, layer.weights).relu_()
    output_layer = layers[-1]
    return torch.addmm(output_layer.bias, activations, output_layer.weights)


def _to_numpy(tensor: torch.Tensor) -> Any:
    """Return a copy of a tensor in double precision."""
    return tensor.detach().cpu().numpy().astype(np.float64)


def _require_device(name: str) -> torch.device:
    """Return the device of that name, once a tensor has really been made on it."""
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0]
        raise BellmapError(f"PyTorch cannot use the device {name!r}: {reason}") from None
