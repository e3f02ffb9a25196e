"""Counts in messages, with their nouns in the right number."""

_IRREGULAR = {"hypothesis": "hypotheses"}


def counted(count: int, noun: str) -> str:
    """Such as "1 sentence" or "2 unknown words", given the noun in the singular."""
    return f"{count} {noun if count == 1 else _IRREGULAR.get(noun, f'{noun}s')}"
