"""One training step: draw a batch, find its gradient, and move the weights. Nothing in it waits for a GPU."""

import math
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch.nn.utils import parameters_to_vector, vector_to_parameters

# The function, because making any of torch's optimiser objects spends seconds on importing its compiler.
from torch.optim.adamw import adamw

from . import plugins
from .config import TrainingConfig
from .graphs import Graphed
from .parallel import Shard
from .recurrent.fused import cuda, threads

WARM_UP_SHARE = 0.05


class Source(Protocol):
    """A source is what batches come from. A draw is a named tuple of tensors on the host."""

    def to(self, device: torch.device) -> "Source": ...

    def draw(self, config: Any, step: int, round_lengths: bool = False) -> Any: ...

    def gather(self, draw: Any) -> Any: ...


class Objective(NamedTuple):
    """An objective is the loss that a kind of network is trained by."""

    loss_names: tuple[str, ...]  # the total first
    losses: Callable[[Any, Any, Any, Shard], Tensor]  # from the network, batch and config; the shard's part
    is_fused: bool = False  # it runs on the kernels of `fused`, with their threads and graphs


class Stepper:
    """A stepper takes the steps of AdamW on one network."""

    def __init__(
        self,
        network: nn.Module,
        examples: Source,
        config: TrainingConfig,
        device: torch.device,
        objective: Objective,
    ) -> None:
        """Move the network to the device, and begin with no momentum."""
        self._network, self._examples, self._config = network.to(device).train(), examples.to(device), config
        self.objective = objective
        self._device, self._shard = device, Shard.of_this_process()
        self._kind_of_draw: Callable[..., Any] = tuple
        # The parameters become views of one vector, which one operation updates.
        self._weights = parameters_to_vector(network.parameters()).detach()
        vector_to_parameters(self._weights, network.parameters())
        self.adam = {
            "mean": torch.zeros_like(self._weights),
            "square": torch.zeros_like(self._weights),
            "steps": torch.zeros((), device=device),
        }
        self._has_plugins = bool(plugins.named_by(config).keys() - {"frame_encoder"})
        # Messages between workers have never been tried inside a graph, and a plugin may wait for the GPU.
        is_alone = self._shard.workers == 1 and not self._has_plugins
        is_graphed = device.type == "cuda" and cuda.is_switched_on() and is_alone
        self._graphed = Graphed(self._update, device) if is_graphed and objective.is_fused else None

    def step(self, number: int) -> Tensor:
        """Take step `number`, from 0. Gives the objective's losses, and then the gradient's norm."""
        if self._has_plugins:  # they may draw from torch's generator, as dropout does, and must repeat
            torch.manual_seed(hash((self._config.seed, number, self._shard.rank)))
        draw = self._examples.draw(self._config, number, round_lengths=self._graphed is not None)
        self._kind_of_draw = type(draw)
        inputs = [torch.tensor(learning_rate(self._config, number)), *draw]
        if self._graphed is not None:
            return self._graphed(inputs)
        with threads.in_place_of_torchs() if self.objective.is_fused else nullcontext():
            return self._update([each.to(self._device, non_blocking=True) for each in inputs])

    def _update(self, inputs: list[Tensor]) -> Tensor:
        config, (rate, *draw) = self._config, inputs
        batch = self._examples.gather(self._kind_of_draw(*draw))
        losses = self.objective.losses(self._network, batch, config, self._shard)
        losses, gradient = self._shard.reduced(self._network, losses)
        norm = gradient.norm()
        if config.gradient_limit:
            gradient *= (config.gradient_limit / (norm + 1e-6)).clamp(max=1)
        adamw(
            [self._weights],
            [gradient],
            [self.adam["mean"]],
            [self.adam["square"]],
            [],
            [self.adam["steps"]],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=config.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        return torch.cat([losses, norm[None]])


def learning_rate(config: TrainingConfig, step: int) -> float:
    """Return the learning rate that the config's schedule gives this step."""
    if config.schedule == "constant":
        return config.learning_rate
    warm_up = (step + 1) / (WARM_UP_SHARE * config.steps)
    return config.learning_rate * min(warm_up, (1 + math.cos(math.pi * step / config.steps)) / 2)
