"""The names of the systems that a run compares."""

FIRST_PASS, CONTROL, RESCORED, CHEATING, ORACLE = "first_pass", "control", "rescored", "cheating_lm", "oracle"
WITHOUT_CSTM = "without_cstm"  # all the new features but those of source-aware models
WITHOUT_CORRECTIONS = "without_corrections"
ORACLE_WITH_ADDED = "oracle_with_added"  # it may also choose what corrections and hot words have added

_LABELS = {CHEATING: "cheating LM", WITHOUT_CSTM: "without CSTM"}


def label_of(system: str) -> str:
    """What tables and logs call the system."""
    return _LABELS.get(system, system.replace("_", " "))
