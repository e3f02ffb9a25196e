"""The stack search, which every kind of system and of input shares."""
