"""From the prefixes before a frame to the candidates after it (Hannun et al., 2014).

Prefixes are merged by their text, not by their labels. So paths that differ in spaces, or in how a word is
cut into pieces, are summed. The cost is at most the prefixes times the likely labels.
"""

import numpy as np

from cslm.arrays.jit import helper
from rescoring.recognition.ctc.beam import Beam
from rescoring.recognition.ctc.elementary import rough_log
from rescoring.recognition.ctc.frames import Frame
from rescoring.recognition.ctc.guide import Guide
from rescoring.recognition.ctc.hashing import FREE, mixed, slot_of
from rescoring.recognition.ctc.hotwords import hot_word_gain
from rescoring.recognition.ctc.letters import SPACE, places_of, starts_character
from rescoring.recognition.ctc.lexicon import model_bonus
from rescoring.recognition.ctc.ngrams import NGramMemo, has_room
from rescoring.recognition.ctc.records import Record, copy_record


@helper
def carry_over(beam: Beam, frame: Frame, blanks: float) -> None:
    """Make each prefix a candidate, by a blank or by holding its label for another frame."""
    progress = beam.progress[0]
    for number in range(progress.prefixes):
        candidate = beam.candidates[number]
        copy_record(beam.prefixes[number], candidate)
        _hold(candidate, frame, blanks, progress.frame)
        candidate.key = mixed(candidate.text, candidate.label)
        candidate.slot = slot_of(beam.slots, beam.candidates, candidate.key)
        beam.slots[candidate.slot] = number
    progress.candidates, progress.best = progress.prefixes, score_of(beam.candidates[0])


@helper
def pass_over(beam: Beam, frame: Frame, blanks: float) -> None:
    """All that a frame does if no label is likely in it: the prefixes stay, and only their scores change."""
    progress = beam.progress[0]
    for number in range(progress.prefixes):
        prefix = beam.prefixes[number]
        _hold(prefix, frame, blanks, progress.frame)
        prefix.score = score_of(prefix)


@helper
def _hold(prefix: Record, frame: Frame, blanks: float, time: int) -> None:
    prefix.ending_in_blank = (prefix.ending_in_blank + prefix.ending_in_label) * blanks
    prefix.ending_in_label *= frame.probs[prefix.label]
    if prefix.ending_in_label > prefix.ending_in_blank:
        prefix.end = time + 1


@helper
def score_of(prefix: Record) -> float:
    return rough_log(prefix.ending_in_blank + prefix.ending_in_label) + prefix.bonus


@helper
def extend(
    guide: Guide, beam: Beam, memo: NGramMemo, frame: Frame, likely: np.ndarray, prefix: Record, step: int
) -> bool:
    """Let each of the `likely` labels follow the prefix, whose own label is this `step` of the history.

    Returns:
        False if the candidates or the memo have no more room.
    """
    progress = beam.progress[0]
    for label in likely:
        least = progress.best - progress.width - guide.most_hot_gain
        prob = (prefix.ending_in_blank + prefix.ending_in_label) * frame.probs[label]
        score = prefix.score + frame.log_probs[label]
        if score < least:
            break
        if label == prefix.label:  # only a blank parts two equal labels
            prob = prefix.ending_in_blank * frame.probs[label]
            score = rough_log(prob) + prefix.bonus
        if prob == 0 or score < least:
            continue
        if progress.candidates == len(beam.candidates) or not has_room(memo, guide.most_words):
            return False
        number = _candidate_for(guide, beam, memo, prefix, label, score)
        if number != FREE:
            candidate = beam.candidates[np.uint32(number)]
            _add_paths(candidate, prob, step, progress.frame)
            progress.best = max(progress.best, score + candidate.bonus - prefix.bonus)
    return True


@helper
def _add_paths(candidate: Record, prob: float, step: int, time: int) -> None:
    """Add paths that start the candidate's label now. If they outweigh its others, it takes their times."""
    if prob > candidate.ending_in_blank + candidate.ending_in_label:
        candidate.history, candidate.start, candidate.end = step, time, time + 1
    candidate.ending_in_label += prob


@helper
def _candidate_for(
    guide: Guide, beam: Beam, memo: NGramMemo, prefix: Record, label: int, score: float
) -> int:
    """The number of the candidate that the label makes of the prefix. A new one may be too poor: `FREE`."""
    progress = beam.progress[0]
    text, is_in_word, bonus = _written(guide, prefix, label)
    key = mixed(text, label)
    slot = slot_of(beam.slots, beam.candidates, key)
    if beam.slots[slot] == FREE:
        new = beam.candidates[np.uint32(progress.candidates)]
        copy_record(prefix, new)
        least = progress.best - progress.width - score
        if len(guide.for_hot_words.letters):
            bonus += guide.hot_weight * hot_word_gain(guide.hot_words, new, guide.for_hot_words, label)
        bonus += model_bonus(guide.lexicon, memo, new, guide.for_model, label, least - bonus)
        if bonus >= least:
            new.text, new.is_in_word, new.label, new.bonus = text, is_in_word, label, prefix.bonus + bonus
            new.key, new.slot, new.ending_in_blank, new.ending_in_label = key, slot, 0.0, 0.0
            new.letters += np.uint32(len(places_of(guide.in_text, label)))
            beam.slots[slot] = progress.candidates
            progress.candidates += 1
    return beam.slots[slot]


@helper
def _written(guide: Guide, prefix: Record, label: int) -> tuple[np.uint64, bool, float]:
    """The key of the text after the label, whether that ends within a word, and what its length gains."""
    text, is_in_word, bonus = prefix.text, prefix.is_in_word, 0.0
    for place in places_of(guide.in_text, label):
        letter = guide.in_text.letters[place]
        if letter != SPACE:
            bonus += 0.0 if is_in_word else guide.word_bonus
            bonus += guide.character_bonus if starts_character(letter) else 0.0
        if letter != SPACE or is_in_word:
            text = mixed(text, letter)
        is_in_word = letter != SPACE
    return text, is_in_word, bonus
