"""What a job has measured."""

from typing import Any

Figures = dict[str, Any]  # JSON, as `report=` writes it
