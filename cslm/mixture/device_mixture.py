"""A mixture in tensors on a device. Members that differ only in their weights are computed together."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cslm.backoff.device_table import DeviceTable
from cslm.backoff.linked import table_of
from cslm.interfaces import WordModel
from cslm.mixture.interpolation import Mixture, Widened
from cslm.mixture.shortlist import ShortListed
from cslm.neural.inference import NetworkModel
from cslm.neural.stack import stacking_key
from cslm.neural.stacked_inference import StackedNetworks
from cslm.runtime.compute import Compute
from cslm.runtime.device_memory import upload
from cslm.text.device_ngrams import DeviceNGrams

# From n-grams of at least the members' order to their scores, [members, n-grams].
_Group = Callable[[DeviceNGrams], Tensor]


class DeviceMixture:
    """A copy of `mixture` on the device of `compute`, whose methods take `DeviceNGrams` and give tensors."""

    def __init__(self, mixture: Mixture, compute: Compute) -> None:
        self.vocabulary, self.order, self._compute = mixture.vocabulary, mixture.order, compute
        self._upload = partial(upload, device=compute.device)
        self._table = cache(partial(DeviceTable, device=compute.device))  # short-lists share the mixture's
        alike = defaultdict(list)
        for number, member in enumerate(mixture.aligned):
            alike[_kind(member)].append(number)
        self._groups = [self._group([mixture.aligned[number] for number in each]) for each in alike.values()]
        self._member_rows = self._upload(np.concatenate(list(alike.values())).argsort())
        self._weights = self._upload(np.array(mixture.weights, float)[:, None])

    def member_log_probs(self, ngrams: DeviceNGrams) -> Tensor:
        """float64 [members, n-grams]."""
        return torch.cat([group(ngrams) for group in self._groups]).double()[self._member_rows]

    def log_probs(self, ngrams: DeviceNGrams) -> Tensor:
        """float64 [n-grams]."""
        return self.mixed(self.member_log_probs(ngrams))

    def mixed(self, member_log_probs: Tensor | Iterable[Tensor]) -> Tensor:
        """The mixture's scores, from each member's scores of the same n-grams."""
        rows = (
            member_log_probs if isinstance(member_log_probs, Tensor) else torch.stack(list(member_log_probs))
        )
        return rows.exp().mul_(self._weights).sum(0).log_()

    def _group(self, members: Sequence[Any]) -> _Group:
        """The scorer of some members of one `_kind`."""
        match first := members[0]:
            case NetworkModel():
                return StackedNetworks([member.network for member in members], self._compute).log_probs
            case Widened():
                return self._widened(first, self._group([member.model for member in members]))
            case ShortListed():
                return self._short_listed(first, self._group([member.network_model for member in members]))
        if table := table_of(first):
            on_device = self._table(table)
            return lambda ngrams: on_device.log_probs(ngrams).expand(len(members), -1)
        return lambda ngrams: self._on_host(first, ngrams).expand(len(members), -1)

    def _widened(self, member: Widened, narrow: _Group) -> _Group:
        ids, log_shares = self._upload(member.ids).long(), self._upload(member.log_shares)
        return lambda ngrams: narrow(ngrams.renumbered(ids)) + log_shares[ngrams.words]

    def _short_listed(self, member: ShortListed, networks: _Group) -> _Group:
        ids, is_listed = self._upload(member.ids).long(), self._upload(member.listed)
        table = self._table(member.table)
        log_mass = table.log_mass(member.listed)

        def log_probs(ngrams: DeviceNGrams) -> Tensor:
            shares = networks(ngrams.renumbered(ids)) + log_mass(ngrams)
            return shares.where(is_listed[ngrams.words], table.log_probs(ngrams))

        return log_probs

    def _on_host(self, member: WordModel, ngrams: DeviceNGrams) -> Tensor:
        """Ask a member that has no look-up in tensors, such as a KenLM binary, for each distinct n-gram."""
        distinct, places = ngrams.shortened(member.order, len(member.vocabulary))
        return self._upload(member.log_probs(distinct.to_host()))[places]


def _kind(member: WordModel) -> Hashable:
    """A value that members share if they can be computed together."""
    match member:
        case NetworkModel():
            return NetworkModel, id(member.vocabulary), stacking_key(member.shape)
        case Widened():
            return Widened, _kind(member.model)
        case ShortListed():
            return ShortListed, id(member.table), _kind(member.network_model)
    return id(member)
