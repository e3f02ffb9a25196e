"""Whether a tokeniser is its model's own.

Sizes and special tokens only raise the doubt, since sound models have padded vocabularies and stale configs.
The model's own predictions then settle it.
"""

import numpy as np

from cslm.pretrained.tokeniser import Tokeniser
from cslm.pretrained.transformer import Transformer

_MOST_PADDING, _MOST_SHARE_OF_PADDING = 256, 1 / 8
_MOST_SPARE_PROBABILITY = 0.01
_ENGLISH = "it was the first time that she had been to the city and she did not know what to do"
_PLAIN_TEXTS = (_ENGLISH, _ENGLISH.upper())
# In nats a token. distilgpt2 gains 12 on a repeat; on English, 5 with its tokeniser and under 1 with others.
_LEAST_GAIN_ON_REPEAT, _LEAST_GAIN_ON_ORDER = 5.0, 2.0
_REPEATED_TOKENS = 16


def has_many_spare_tokens(size: int, model_size: int) -> bool:
    """Whether a model has more tokens beyond its tokeniser's `size` than padding explains."""
    return model_size - size > max(_MOST_PADDING, _MOST_SHARE_OF_PADDING * size)


def check_tokeniser(tokeniser: Tokeniser, transformer: Transformer) -> None:
    """Refuse a tokeniser that the transformer was not trained with."""
    if has_many_spare_tokens(tokeniser.size, tokeniser.model_size):
        # Training teaches a model not to predict the tokens that its tokeniser lacks.
        beginnings = map(tokeniser.beginning, ("", *_PLAIN_TEXTS))
        shares = [np.exp(transformer.distribution(tokens)[tokeniser.size :]).sum() for tokens in beginnings]
        if np.mean(shares) > _MOST_SPARE_PROBABILITY:
            raise tokeniser.misfit(f"it has {tokeniser.size} tokens, and the model {tokeniser.model_size}")
    if (
        not tokeniser.agrees_with_config
        and _is_well_trained(tokeniser, transformer)
        and not any(_knows_word_order(tokeniser, transformer, text) for text in _PLAIN_TEXTS)
    ):
        raise tokeniser.misfit("it makes noise of plain English, and config.json has another eos_token_id")


def _is_well_trained(tokeniser: Tokeniser, transformer: Transformer) -> bool:
    """A well-trained model predicts random tokens once they repeat, whatever its tokeniser."""
    tokens = np.random.default_rng(0).integers(tokeniser.model_size // 4 + 1, size=_REPEATED_TOKENS).tolist()
    [log_probs] = transformer.log_probs([tokeniser.start + 2 * tokens])
    first, second = log_probs[-2 * _REPEATED_TOKENS :].reshape(2, -1)
    return bool(np.mean(second[1:] - first[1:]) > _LEAST_GAIN_ON_REPEAT)


def _knows_word_order(tokeniser: Tokeniser, transformer: Transformer, text: str) -> bool:
    tokens = tokeniser.beginning(text)[len(tokeniser.start) :]
    if not tokens:
        return False
    shuffled = np.random.default_rng(0).permutation(tokens).tolist()
    in_order, out_of_order = transformer.log_probs([tokeniser.start + tokens, tokeniser.start + shuffled])
    return bool(np.sum(in_order - out_of_order) > _LEAST_GAIN_ON_ORDER * len(tokens))
