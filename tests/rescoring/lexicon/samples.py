from random import Random

from cslm.text.sentences import Text
from rescoring.lexicon import Bitext, train_model1
from tests.rescoring.features import twins

SOURCES = twins.sentences(Random(0), "ABCDEFGHIJé", 20, shortest=1)
TARGETS = twins.sentences(Random(1), "abcdefghijkl", 20, shortest=1)


def trained_lexicon():
    return train_model1(Bitext(*(Text.of(map(" ".join, side)) for side in (SOURCES, TARGETS))))
