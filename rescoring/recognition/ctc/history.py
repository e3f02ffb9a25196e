"""The labels that led to each prefix, as a tree of steps, and the texts and word times that they spell."""

from itertools import accumulate, pairwise

import numpy as np

from cslm.arrays.jit import kernel, lean_kernel
from rescoring.recognition.ctc.letters import LINE_END, SPACE, Spellings
from rescoring.recognition.ctc.records import copy_record, record_type
from rescoring.recognition.ctc.timed_words import TimedWords

# A label with its frames, and the step before it, which has a lower number.
STEP = record_type(previous=np.int32, label=np.int32, start=np.int32, end=np.int32)
FIRST_STEP = 0  # it stands before all others, and has no label

_DEAD = -1


def collect_garbage(steps: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
    """Move the steps that lead to the `prefixes` to the front. Returns each step's new number, or -1."""
    numbers = np.full(len(steps), _DEAD, np.int32)
    numbers[FIRST_STEP] = numbers[prefixes["history"]] = 0
    _compact(steps, numbers)
    prefixes["history"] = numbers[prefixes["history"]]
    return numbers


@lean_kernel
def _compact(steps: np.ndarray, numbers: np.ndarray) -> None:
    """`numbers` comes with the last steps marked, and leaves with each living step's new number."""
    for step in range(len(steps) - 1, FIRST_STEP, -1):
        if numbers[step] != _DEAD:
            numbers[steps[step].previous] = 0
    count = FIRST_STEP + 1
    for step in range(FIRST_STEP + 1, len(steps)):
        if numbers[step] != _DEAD:
            numbers[step] = count
            copy_record(steps[step], steps[count])
            steps[count].previous = numbers[steps[count].previous]
            count += 1


def spelled_out(
    steps: np.ndarray, prefixes: np.ndarray, rows: np.ndarray, in_text: Spellings, in_words: Spellings
) -> tuple[list[str], list[TimedWords]]:
    """The text and the words of the `prefixes` in these `rows`. The spellings are those of a `Guide`."""
    lasts, most = prefixes["history"][rows], sum(prefixes["letters"][rows].tolist())
    letters, frames = _spelled_backwards(steps, lasts, in_words, most)
    lines, frames = _lines(letters), frames[::-1].copy()
    bounds = pairwise(accumulate((line.count(" ") for line in lines), initial=0))
    words = [TimedWords(line, frames[start:end]) for line, (start, end) in zip(lines, bounds, strict=True)]
    if in_text is not in_words:
        lines = _lines(_spelled_backwards(steps, lasts, in_text, most)[0])
    return [line[:-1] for line in lines], words


def _lines(backwards: np.ndarray) -> list[str]:
    return backwards[::-1].tobytes().decode(errors="replace").split("\n")[:-1]


@kernel
def _spelled_backwards(
    steps: np.ndarray, lasts: np.ndarray, spellings: Spellings, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """A line for each text, with a space after each word, and [words, 2] frames. Both run from the end.

    The texts have at `most` so many letters and words.
    """
    letters, frames = np.empty(2 * most + len(lasts), np.uint8), np.empty((most, 2), np.int32)
    offsets, size, words = spellings.offsets, 0, 0
    for number in lasts[::-1]:
        letters[size], is_in_word = LINE_END, False
        size += 1
        while number != FIRST_STEP:
            step = steps[number]
            for place in range(offsets[step.label + 1] - 1, offsets[step.label] - 1, -1):
                letter = spellings.letters[place]
                if letter != SPACE:
                    if not is_in_word:
                        letters[size], frames[words, 1] = SPACE, step.end
                        size, words = size + 1, words + 1
                    letters[size], frames[words - 1, 0] = letter, step.start
                    size += 1
                is_in_word = letter != SPACE
            number = step.previous
    return letters[:size], frames[:words]


class RunningText:
    """The text of a stream's best prefix. Each call traces only the steps that differ from the last one's."""

    def __init__(self, spellings: Spellings) -> None:
        self._spellings, self._letters = spellings, bytearray()
        self._lengths = {FIRST_STEP: 0}  # of the text up to each of its steps, in their order

    def text(self, steps: np.ndarray, last: int, label: int) -> str:
        """The text of the steps up to `last`, and one more `label`."""
        previous, labels, new = steps["previous"], steps["label"], []
        while last not in self._lengths:
            new.append(last)
            last = int(previous[last])
        while next(reversed(self._lengths)) != last:
            self._lengths.popitem()
        del self._letters[self._lengths[last] :]
        for step in reversed(new):
            self._write(labels[step])
            self._lengths[step] = len(self._letters)
        self._write(label)
        return self._letters.decode(errors="replace").rstrip(" ")

    def renumber(self, numbers: np.ndarray) -> None:
        """Follow `collect_garbage`, which has returned these `numbers`."""
        steps = numbers[np.fromiter(self._lengths, np.int32)].tolist()
        self._lengths = dict(zip(steps, self._lengths.values(), strict=True))
        self._lengths.pop(_DEAD, None)

    def _write(self, label: int) -> None:
        letters, offsets = self._spellings
        for letter in letters[offsets[label] : offsets[label + 1]].tolist():
            if letter != SPACE or (self._letters and self._letters[-1] != SPACE):
                self._letters.append(letter)
