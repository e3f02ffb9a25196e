"""What a job has measured."""

from typing import Any

Figures = dict[str, Any]  # JSON, as `report=` writes it


class Result(Figures):
    """What a job returns. It is the dictionary that `report=` writes, and each entry is an attribute too.

    A subclass declares its attributes. Those that are no JSON, such as arrays, are given as `details`.
    """

    def __init__(self, figures: Figures, **details: Any) -> None:
        super().__init__(figures)
        vars(self).update(details)

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"this {type(self).__name__} has no {name!r}; it has {', '.join(self)}")
        return self[name]
