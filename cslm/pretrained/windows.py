"""A sequence that is longer than a model's context, cut into windows that overlap by half."""

from typing import NamedTuple

from cslm.pretrained.prefixes import Tokens


class Window(NamedTuple):
    tokens: Tokens
    predicted: int  # how many of the last tokens are scored here; those before are only their context


def sliding_windows(tokens: Tokens, context: int, start_tokens: int) -> list[Window]:
    """Every token but the first is predicted once. A model reads all of a window but its last token.

    Each window opens with the sequence's start tokens, since many models go astray without them.
    """
    windows = [Window(tokens[: context + 1], min(len(tokens) - 1, context))]
    room = context + 1 - start_tokens
    step = max(1, room // 2)
    for first in range(context + 1, len(tokens), step):
        stop = min(first + step, len(tokens))
        windows.append(Window(tokens[:start_tokens] + tokens[first + step - room : stop], stop - first))
    return windows
