"""A back-off model alone, from files to an ARPA file."""

from dataclasses import replace
from pathlib import Path

from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.disk.links import Origin
from cslm.jobs.job import job
from cslm.jobs.options import EstimateOptions
from cslm.mixture.model import LanguageModel
from cslm.text.bitexts import read_texts
from cslm.text.sentences import Text
from cslm.text.training_units import training_units
from cslm.text.units import Units


@job(EstimateOptions)
def estimate(options: EstimateOptions) -> LanguageModel:
    """Estimate a modified Kneser-Ney model of tokenised text, and save it as the ARPA file `out`.

    Switches such as `lowercase` prepare the text. Returns the model.
    """
    texts = read_texts(options.text, has_ids=options.ids)
    keys = training_units(Units.from_options(options), texts)
    table = estimate_backoff(keys.applied(Text.join(texts)), options.order)
    write_arpa(table, options.out)
    # The file lacks the switches, which whatever links to it records. A pipe cannot be read again.
    origin = Origin(options.out) if Path(options.out).is_file() else None
    return replace(LanguageModel.of(table, Units.of(keys.switches_on)), origin=origin)
