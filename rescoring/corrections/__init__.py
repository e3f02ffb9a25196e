"""Corrections of a recogniser's habitual mistakes, learnt from its lists and their references.

`corrector` takes each list through these steps. `learning` counts and trains what they use, `gate` decides
whether a run keeps that, and `store` reads it back with any `rules` and `vetoes` from a user's edits.

1. `hypotheses` aligns the list's best hypotheses with its first choice.
2. `candidates` collects changes to the first choice: from those, from the `table`, and from `guesses`.
3. `evidence` describes each change in numbers, which the `judge` and `patterns` turn into log odds.
4. `combining` adds the best combinations of changes to the list, with features for tuning to weigh.
"""
