"""Each job's options: its own, and the groups that it shares with others."""
