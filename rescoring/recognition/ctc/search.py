"""The search through one recording. A kernel goes from frame to frame, and stops only when it needs help.

It needs help when an array is full, or when it awaits a model's scores. The frame is then done again. So
neither where it stops, nor how the frames are cut into chunks, makes any difference to the result.
"""

import numpy as np

from cslm.arrays.jit import helper, lean_kernel
from cslm.interfaces import WordModel
from rescoring.recognition.ctc.beam import Beam
from rescoring.recognition.ctc.expansion import carry_over, extend, pass_over
from rescoring.recognition.ctc.found import Found
from rescoring.recognition.ctc.frames import Frame, find_likely, read_frame
from rescoring.recognition.ctc.guide import Guide
from rescoring.recognition.ctc.hashing import FREE
from rescoring.recognition.ctc.history import STEP, RunningText, collect_garbage, spelled_out
from rescoring.recognition.ctc.ngrams import NGramMemo, awaits_scores
from rescoring.recognition.ctc.pruning import prune, rescale
from rescoring.recognition.ctc.scores import blocks_of

# The first sizes of the arrays, which suit a sentence and the default beam.
CANDIDATES, NGRAMS, STEPS = 1 << 9, 1 << 10, 1 << 13


class Search:
    """Only one thread may use it.

    Args:
        guide: The labels, the model, the hot words and their weights.
        asked: The word model to ask for scores, unless the guide has its table or there is none.
        beam_size: How many prefixes are kept.
    """

    def __init__(self, guide: Guide, asked: WordModel | None, beam_size: int) -> None:
        self._guide, self._asked = guide, asked
        self._closing_label = len(guide.is_blank) - 1
        self._beam = Beam.at_start(beam_size, CANDIDATES, guide.blank)
        self._memo = NGramMemo.at_start(NGRAMS, asked.order if asked else 0, guide.lexicon.first_state)
        self._frame = Frame.empty(self._closing_label, beam_size)
        self._steps = np.empty(STEPS, STEP)
        self._running_text: RunningText | None = None
        self._forgot_at = -1  # the frame at which the memo was last emptied

    def add(self, scores: np.ndarray) -> None:
        """Search through the next frames, which have been checked."""
        for block in blocks_of(scores):
            while len(block := block[self._advance(block) :]):
                self._supply_kernel()

    def best_text(self) -> str:
        self._running_text = self._running_text or RunningText(self._guide.in_text)
        kept = self._beam.kept
        best = kept[kept["score"].argmax()]
        return self._running_text.text(self._steps, int(best["history"]), int(best["label"]))

    def finish(self, count: int | None) -> Found:
        """End the recording, and return its best `count` texts in order, or all that are left.

        One more frame does that. Its only label ends the last word and the sentence, so it also merges the
        prefixes that have one text.
        """
        closing = np.full((1, self._closing_label + 1), -np.inf)
        closing[0, self._closing_label], self._beam.progress["width"] = 0.0, np.inf
        self.add(closing)
        kept, log_scale = self._beam.kept, self._beam.progress["log_scale"]
        log_probs = np.log(kept["ending_in_label"]) + log_scale
        scores = log_probs + kept["bonus"]
        best = (-scores).argsort(kind="stable")[:count]
        return Found(
            *spelled_out(self._steps, kept, best, self._guide.in_text, self._guide.in_words),
            log_probs[best],
            kept["model_log_prob"][best],
            kept["unknown_words"][best],
            kept["unknown_letters"][best],
            scores[best],
        ).distinct()

    def _advance(self, block: np.ndarray) -> int:
        return _search_frames(self._guide, self._beam, self._memo, self._frame, self._steps, block)

    def _supply_kernel(self) -> None:
        """Give the kernel whatever it has stopped for."""
        self._beam.slots.fill(FREE)
        if self._beam.is_full:
            self._beam = self._beam.enlarged()
        if self._memo.spare < self._guide.most_words:
            self._forget_ngrams()
        elif self._asked:
            self._memo.score_new(self._asked)
        if self._beam.progress["steps"][0] + len(self._beam.kept) > len(self._steps):
            self._drop_dead_steps()

    def _forget_ngrams(self) -> None:
        """Keep only the prefixes' own. The memo grows only if one frame needs more."""
        kept, frame = self._beam.kept, self._beam.progress["frame"][0]
        size = len(self._memo.ngrams) * (2 if frame == self._forgot_at else 1)
        ngrams, kept["ngram"] = np.unique(kept["ngram"], return_inverse=True)
        self._memo, self._forgot_at = self._memo.only(ngrams, size), frame

    def _drop_dead_steps(self) -> None:
        """Half the room is then free, so that the cost of this stays in proportion to the frames."""
        kept, progress = self._beam.kept, self._beam.progress
        numbers = collect_garbage(self._steps[: progress["steps"][0]], kept)
        progress["steps"] = count = int(numbers.max()) + 1
        if (size := 2 * (count + len(kept))) > len(self._steps):
            living, self._steps = self._steps[:count], np.empty(size, STEP)
            self._steps[:count] = living
        if self._running_text:
            self._running_text.renumber(numbers)


@lean_kernel
def _search_frames(
    guide: Guide, beam: Beam, memo: NGramMemo, frame: Frame, steps: np.ndarray, scores: np.ndarray
) -> int:
    """Go through the rows of `scores`, and return how many were done before any stop."""
    progress = beam.progress[0]
    for row in range(len(scores)):
        if progress.steps + progress.prefixes > len(steps):
            return row
        blanks, total = read_frame(frame, scores[row], guide.is_blank)
        likely = frame.likely[: find_likely(frame, guide.is_blank, progress.reach + guide.most_hot_gain)]
        if len(likely):
            carry_over(beam, frame, blanks)
            new_steps = _extend_all(guide, beam, memo, frame, likely, steps[progress.steps :])
            if new_steps < 0 or awaits_scores(memo):
                return row
            prune(beam, memo)
            progress.steps += new_steps
        else:
            pass_over(beam, frame, blanks)
        rescale(beam)
        progress.log_scale -= np.log(total)
        progress.frame += 1
    return len(scores)


@helper
def _extend_all(
    guide: Guide, beam: Beam, memo: NGramMemo, frame: Frame, likely: np.ndarray, new_steps: np.ndarray
) -> int:
    """Extend each prefix that is good enough. Returns how many steps that adds, or -1 for lack of room."""
    progress, count = beam.progress[0], 0
    for number in range(progress.prefixes):
        prefix = beam.prefixes[number]
        if prefix.score + frame.log_probs[likely[0]] + guide.most_hot_gain >= progress.best - progress.width:
            step = new_steps[count]
            step.previous, step.label = prefix.history, prefix.label
            step.start, step.end = prefix.start, prefix.end
            if not extend(guide, beam, memo, frame, likely, prefix, progress.steps + count):
                return -1
            count += 1
    return count
