"""Corrections of a recogniser's habitual mistakes, learnt from its lists and their references."""
