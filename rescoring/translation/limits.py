"""How far the search looks."""

from cslm.runtime.options import Options, between, option

UNLIMITED = -1
LONGEST_JUMP = 62  # the columns beyond the first gap are the bits of one integer
LARGEST_STACK = 10_000
MOST_HYPOTHESES = 5000
LONGEST_INPUT = 1000  # words
LONGEST_PHRASE = 8  # in training; a pair's links then fit 64 bits


class Limits(Options):
    """The limits of the search. The defaults are Moses's usual ones."""

    stack: int = option(
        "the decoder's beam: the hypotheses kept for each number of source words covered",
        default=200,
        check=between(1, LARGEST_STACK),
    )
    table_limit: int = option(
        "translations tried for each source phrase and table; 0 is all",
        default=20,
        check=between(0, LARGEST_STACK),
    )
    distortion_limit: int = option(
        "the longest reordering jump, in source words; 0 is monotone, and -1 the most there can be",
        default=6,
        check=between(UNLIMITED, LONGEST_JUMP),
    )
    jump_limit: int = option(
        "the most reordering jumps in a sentence; -1 is any number",
        default=UNLIMITED,
        check=between(UNLIMITED, LONGEST_INPUT),
    )
