"""A pretrained model as the network, the member and the Lightning module that our trainer fits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from cslm.training.member import Member, Weights
from cslm.training.module import NetworkModule
from cslm.training.token_examples import NOT_SCORED, TokenBatch

_LARGEST_GRADIENT = 1.0  # its norm


class TunedNetwork(nn.Module):
    """A causal model of transformers, whose state is only what learns, so LoRA's checkpoints are small."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def learning(self) -> dict[str, nn.Parameter]:
        """The weights that are trained. One that is tied has one name."""
        return {name: values for name, values in self.named_parameters() if values.requires_grad}

    def state_dict(self, *_: Any, **__: Any) -> Weights:  # type: ignore[override]
        return {name: values.detach() for name, values in self.learning().items()}

    @torch.no_grad()
    def load_state_dict(self, state_dict: Mapping[str, Tensor], *_: Any, **__: Any) -> None:
        for name, values in self.learning().items():
            values.copy_(state_dict[name])

    def summed_loss(self, batch: TokenBatch) -> Tensor:
        mask = torch.ones_like(batch.inputs)
        logits = self.model(input_ids=batch.inputs, attention_mask=mask, use_cache=False).logits
        return functional.cross_entropy(
            logits.flatten(0, 1).float(), batch.targets.flatten(), ignore_index=NOT_SCORED, reduction="sum"
        )


class TunedMember(Member):
    """Its network is a `TunedNetwork`, its examples are `TokenExamples`, and a batch's size counts rows."""

    rate_key = "fine_tune.learning_rate"
    trains_in_place = True  # a second copy may not fit in memory
    network: Any
    train: Any

    def seed_step(self) -> None:
        """Dropout then depends on the step's number alone, so that a resumed training draws the same."""
        torch.manual_seed(int(np.random.SeedSequence([*self._seed, self.step]).generate_state(1)[0]))

    @property
    def _choices(self) -> int:
        return len(self.network.model.get_input_embeddings().weight)


class TunedModule(NetworkModule):
    """Trains a `TunedMember`. Its perplexities are per word, as all our models' are."""

    _member: TunedMember
    network: Any

    def release(self) -> None:
        """The weights stay, since the best ones are put in their place."""
        for optimizer in self._trainer.optimizers if self._trainer else ():
            optimizer.state.clear()
        self.network.zero_grad()

    def training_step(self, batch: Any) -> Tensor:
        self._member.seed_step()
        self._count_step()
        loss = self.network.summed_loss(batch)
        self._losses["train"].append((loss.detach(), batch.words))
        # A batch has rows of one length. Its own count of tokens would give short sentences more weight.
        return loss / (self._member.batch_size * self._member.train.tokens_per_row)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        nn.utils.clip_grad_norm_(self.network.learning().values(), _LARGEST_GRADIENT)

    def validation_step(self, batch: Any) -> None:
        with torch.autocast(self.device.type, enabled=False):
            self._losses["dev"].append((self.network.summed_loss(batch), batch.words))

    def _shapes_vary(self) -> bool:
        return True

    def _new_optimizer(self) -> torch.optim.Optimizer:
        """Nothing decays: that would pull the weights towards zero, and not towards what they had learnt."""
        weights = self.network.learning().values()
        return torch.optim.AdamW(weights, self._member.peak_rate, weight_decay=0, fused=True)

    def _copy_weights(self, number: int) -> Weights:
        return {name: values.to("cpu", copy=True) for name, values in self.network.state_dict().items()}
