"""Sentences as arrays: their words, their n-grams, the switches that respell them, and their files."""
