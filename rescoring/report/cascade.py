"""What a run's cascade saved, and what that cost on dev."""

from typing import NamedTuple

from cslm.runtime.figures import Figures
from rescoring.metrics.metric import Metric
from rescoring.metrics.tables import Table


class CascadeResults(NamedTuple):
    models: list[str]  # the names of the costly ones
    margin: float
    sample: int  # how many of dev's lists were scored whole, to choose the margin
    whole: float  # the tuned metric on those, if any hypothesis may win
    cascaded: float  # and if only the contenders may
    cost: float  # how much worse that is
    scored: dict[str, float]  # by part, the share of the hypotheses that the costly models score

    def figures(self) -> Figures:
        return self._asdict()

    def table(self, metric: Metric) -> Table:
        shares = [[f"{part}'s hypotheses scored", f"{share:.1%}"] for part, share in self.scored.items()]
        scores = {"without the cascade": self.whole, "with it": self.cascaded, "lost": self.cost}
        rows = [[f"{metric.label} {name}", f"{score:z.{metric.decimals}f}"] for name, score in scores.items()]
        return ["", "cascade"], shares + rows

    def summary(self, metric: Metric) -> str:
        shares = " and ".join(f"{share:.0%} of {part}'s" for part, share in self.scored.items())
        whole, cascaded = (f"{score:.{metric.decimals}f}" for score in (self.whole, self.cascaded))
        return (
            f"the cascade gives {', '.join(self.models)} {shares} hypotheses; on {self.sample} of dev's "
            f"lists, under weights that are fitted to them, "
            f"{metric.label} is {cascaded} with it and {whole} without"
        )
