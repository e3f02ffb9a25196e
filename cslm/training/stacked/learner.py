"""A stack's weights, optimiser and summed losses on the device, and the step that updates them."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cslm.neural.network import Dropout, no_dropout
from cslm.neural.stack import NetworkStack
from cslm.training.member import Member, NetworkState, OptimizerState, Weights
from cslm.training.optimizers import optimizer_for, weight_groups
from cslm.training.stacked.batches import StackedBatch
from cslm.training.stacked.dropout import StackedDropout
from cslm.training.stacked.loss import TailSlots, summed_losses

_MOMENTS = ("exp_avg", "exp_avg_sq")  # AdamW's; SGD has no state


class StackLearner:
    """Each weight's update depends on its own gradient alone, so no member affects another.

    The padding multiplies only other padding, so its gradient is zero and it stays zero.

    Args:
        members: They can be stacked, and stand at the same step.
        states: Each one's state at that step.
        device: Where to train.
        product_type: That of the products in training. Weights and validation are float32.
    """

    def __init__(
        self,
        members: Sequence[Member],
        states: Sequence[NetworkState],
        device: torch.device,
        product_type: torch.dtype,
    ) -> None:
        first, self._device, self._product_type = members[0], device, product_type
        self.stack = NetworkStack([member.network for member in members], device)
        for number, state in enumerate(states):
            self.stack.set_member(number, state.weights)
        self.rate = torch.zeros((), device=device)  # the learning rate, which the caller sets for each step
        self._optimizer = optimizer_for(self.stack, first.recipe, self.rate)
        self._names = [name for group in weight_groups(first.network) for name in group]
        self._load_moments([state.optimizer for state in states], first.step)
        self.dropout: StackedDropout | None = None
        if first.recipe.dropout:
            like = torch.empty(0, dtype=product_type, device=device)
            self.dropout = StackedDropout([member.dropout(like) for member in members], self.stack.shapes)
        so_far = [sum(loss for loss, _ in state.losses) for state in states]
        self.train_losses = torch.tensor(so_far, dtype=torch.float64, device=device)  # [members]
        self.dev_losses = torch.zeros_like(self.train_losses)

    def step(self, slots: TailSlots, window_starts: Tensor | None, *fields: Tensor) -> None:
        """Learn from the `fields` of a `StackedBatch`. This may be recorded as a graph, and replayed."""
        batch = StackedBatch(*fields)
        drop: Dropout = no_dropout
        if self.dropout and window_starts is not None:
            drop = self.dropout.for_step(window_starts, batch.rows)
        self._optimizer.zero_grad()  # first, since a recording that failed leaves gradients without values
        losses = self._losses(batch, slots, drop, self._product_type)
        (losses / batch.sizes).sum().backward()
        self._optimizer.step()
        self.train_losses += losses.detach()

    def validate(self, slots: TailSlots, batch: StackedBatch) -> None:
        """Add the batch's losses to `dev_losses`."""
        self.dev_losses += self._losses(batch, slots, no_dropout, torch.float32)

    def weights_of(self, number: int) -> Weights:
        """A copy, on the host, of a member's weights."""
        return _on_host(self.stack.member(number))

    def optimizer_state_of(self, number: int, step: int) -> OptimizerState:
        """A member's share of the optimiser's state after `step` steps, as if it had trained alone."""
        named, states = dict(self.stack.named_parameters()), self._optimizer.state
        trained = {name: states[values] for name, values in named.items() if states.get(values)}
        own = {}
        for moment in _MOMENTS if trained else ():
            stacked = named | {name: state[moment] for name, state in trained.items()}
            own[moment] = _on_host(self.stack.member(number, stacked))
        return {
            place: {"step": torch.tensor(float(step)), **{moment: own[moment][name] for moment in _MOMENTS}}
            for place, name in enumerate(self._names)
            if name in trained
        }

    def _load_moments(self, states: Sequence[OptimizerState], step: int) -> None:
        """From each member's own state, which lacks only the empty weights of a softmax without classes."""
        named = dict(self.stack.named_parameters())
        for moment in _MOMENTS if states[0] else ():
            stacked = {name: torch.zeros_like(values) for name, values in named.items()}
            for number, state in enumerate(states):
                own = {self._names[place]: entry[moment] for place, entry in state.items()}
                self.stack.set_member(number, dict.fromkeys(named, torch.empty(0)) | own, stacked)
            for name in (self._names[place] for place in states[0]):
                steps = torch.full((), float(step), device=self._device)
                self._optimizer.state[named[name]] |= {"step": steps, moment: stacked[name]}

    def _losses(self, batch: StackedBatch, slots: TailSlots, drop: Dropout, dtype: torch.dtype) -> Tensor:
        # A graph must cast the weights anew at each step, and not find them in autocast's cache.
        with torch.autocast(self._device.type, torch.bfloat16, dtype == torch.bfloat16, cache_enabled=False):
            features = self.stack.upper_layers(self.stack.first_layer(batch.contexts, drop), drop)
        return summed_losses(self.stack, features.to(dtype), batch.words, batch.sizes, slots)


def _on_host(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {name: values.cpu() for name, values in tensors.items()}
