"""A trie's file, and the tests that keep kernels, which trust their indices, within its arrays.

A .table is a safetensors file with the arrays of a `Trie`, in the order of its fields. `cslm.backoff.trie`
says how the nodes are numbered. Its metadata has `counts`, the number of n-grams of each order, and `crc32`,
the checksum of each array. `log_probs` and `backoffs` are natural logs in float32, or uint8 or uint16 codes
for `values`. A link has its state in 31 bits, and its sign bit is set if the node is a state itself, which is
to say that it has children or a back-off weight.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path

import numpy as np

from cslm.backoff.building import layout_of
from cslm.backoff.quantising import code_values, quantised
from cslm.backoff.trie import NODE_BITS, Trie, blocks_of, decoded
from cslm.disk.mapped import MappedFile, new_mapped_file, write_mapped_file
from cslm.errors import InputError
from cslm.text.vocabulary import START


class TableFile:
    """The mapped file `path`, whose 1-grams must be so many `words`. Only its header is checked here."""

    def __init__(self, path: Path, words: int) -> None:
        try:
            self.mapped = MappedFile(path)
            self.counts = [int(count) for count in self.mapped.notes["counts"].split()]
        except (AttributeError, KeyError, ValueError):
            raise damaged(path) from None
        if self.counts[:1] != [words] or min(self.counts) < 0 or sum(self.counts) >= NODE_BITS:
            raise damaged(path)
        if all(
            [*self.mapped.layout.items()] != [*layout_of(self.counts, bits).items()] for bits in (0, 8, 16)
        ):
            raise damaged(path)

    def check(self) -> None:
        """Refuse a damaged file. Once it has passed, this takes a microsecond while it stays as it is."""
        try:
            if not self.mapped.is_intact(self._is_sound):
                raise damaged(self.mapped.path)
        except OSError as error:
            raise InputError(
                f"{self.mapped.path}: cannot be read ({error.strerror}); open it again"
            ) from None

    def _is_sound(self, name: str, first: int, block: np.ndarray) -> bool:
        """Whether kernels can trust this `block` of the array `name`. A checksum alone could be forged."""
        arrays, size = self.mapped.arrays, self.counts[0]
        inner = len(arrays["backoffs"])
        places = partial(np.arange, first, dtype=np.int32)
        if name == "words":  # the root's children are the whole vocabulary
            unigrams = block[: max(1 + size - first, 0)]
            expected = places(first + len(unigrams)) - 1
            expected[expected < 0] = START
            return bool(block.view(np.uint32).max() < size and np.array_equal(unigrams, expected))
        if name == "links":  # each leads to an earlier node that is inner, and only those can be states
            targets, of_leaves = block[: max(inner - first, 0)] & NODE_BITS, block[max(inner - first, 0) :]
            lead_back = np.all((targets < places(first + len(targets))) | (targets == 0))
            return bool(lead_back and of_leaves.view(np.uint32).max(initial=0) < inner)
        if name == "children":
            starts_well = (
                block[0] >= arrays[name][first - 1] if first else block[:2].tolist() == [1, 1 + size]
            )
            ends_well = first + len(block) <= inner or block[-1] == len(arrays["words"])
            return bool(starts_well and ends_well and np.all(block[1:] >= block[:-1]))
        return bool(block.max() < np.inf)


def damaged(path: Path) -> InputError:
    return InputError(
        f"{path}: the back-off table is damaged or has another vocabulary; copy the model again"
    )


def new_table_file(path: Path, counts: Sequence[int]) -> AbstractContextManager[MappedFile]:
    """The arrays of a trie to fill, in a new file."""
    return new_mapped_file(path, layout_of(counts), _notes(counts))


def write_trie(
    trie: Trie, counts: Sequence[int], path: Path, bits: int | None, after_block: Callable[[], None]
) -> float:
    """Write `trie`, quantised to `bits` if they are given. Returns the most by which a value has moved."""
    errors = [0.0]

    def blocks(*arrays: np.ndarray) -> Iterator[np.ndarray]:
        for array in arrays:
            for nodes in blocks_of(0, len(array)):
                yield array[nodes]
                after_block()

    def numbers() -> Iterator[np.ndarray]:
        return (decoded(block, trie.values) for block in blocks(trie.log_probs, trie.backoffs))

    def quantised_blocks(values: np.ndarray) -> Iterator[np.ndarray]:
        yield from blocks(trie.words, trie.links, trie.children, values)
        for block in numbers():
            codes, error = quantised(block, values)
            errors.append(error)
            yield codes.astype(f"uint{bits}")

    own_bits = 8 * trie.log_probs.itemsize if len(trie.values) else None
    content = quantised_blocks(code_values(numbers(), bits)) if bits else blocks(*trie)
    write_mapped_file(path, layout_of(counts, bits or own_bits), _notes(counts), content)
    return max(errors)


def _notes(counts: Sequence[int]) -> dict[str, str]:
    return {"counts": " ".join(map(str, counts))}
