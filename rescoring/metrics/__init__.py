"""Statistics for each hypothesis, corpus scores from their sums, and the scores' error bars."""
