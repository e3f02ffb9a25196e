"""From a recogniser's output to confusion networks, their consensus, and graph error rates."""

from typing import Any

from cslm.disk.files import FilePath, Files, paths_of
from cslm.disk.guard import guarded
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures
from cslm.text.files import SentenceFile
from cslm.text.sentences import Text
from rescoring.metrics.conventions import COMPARING_KEYS, Conventions
from rescoring.metrics.references import References
from rescoring.metrics.relatedness import why_unrelated
from rescoring.speech.error_rates import error_rates
from rescoring.speech.formats import moses
from rescoring.speech.lattices import Lattice
from rescoring.speech.networks import ConfusionNetwork, named_lines, only_count
from rescoring.speech.reading import LatticeOptions, networks_of_text
from rescoring.speech.transcripts import references_of, with_undecoded


@guarded
@announced_on_success()
def confusion(
    input: FilePath,
    out: FilePath | None = None,
    *,
    consensus: FilePath | None = None,
    refs: Files | None = None,
    ignore_undecoded: bool = False,
    check_references: bool = True,
    **lattice_and_comparing: Any,
) -> Figures:
    """Write Moses's confusion networks, and their `consensus`. Transcripts as `refs` give error rates.

    Further keywords are those of conf/shared/hearing.yaml, such as `least_posterior`, and those under which
    `evaluate` compares words.
    """
    hearing = dict(lattice_and_comparing)
    keys = Conventions.of_keys({key: hearing.pop(key) for key in COMPARING_KEYS if key in hearing})
    settings = LatticeOptions(**hearing)
    heard = settings.read(input)
    networks: list[ConfusionNetwork] = []
    lattices: list[Lattice] = []
    for each in (
        networks_of_text(Text.of(heard.texts), heard.names()) if isinstance(heard, SentenceFile) else heard
    ):
        networks.append(settings.network(each))
        if refs and isinstance(each, Lattice):
            lattices.append(each)
    if not networks:
        raise InputError(f"{input}: the file is empty; check the step that wrote it")
    columns = [column for network in networks for column in network.columns]
    figures: Figures = {
        "sentences": len(networks),
        "columns": len(columns),
        "entries": sum(map(len, columns)),
    }
    ids, best = [each.id for each in networks], [" ".join(each.consensus()) for each in networks]
    if refs:
        filled = max((number for number, each in enumerate(networks, 1) if each.columns), default=0)
        references = references_of(ids, filled, refs, settings.ids, ignore_undecoded)
        count = len(references)
        firsts = [texts[0] for texts in references.by_sentence()]
        if check_references and (reason := why_unrelated(ids[:count], best[:count], firsts)):
            raise InputError(
                f"{paths_of(refs)[0]}: {reason}; give the input's own transcripts, in its order or with its "
                "ids, or say check_references=false to use these"
            )
        figures["error_rates"] = error_rates(
            lattices[:count], networks[:count], References.of(with_undecoded(references)), keys
        )
    if out:
        moses.write(out, networks)
    if consensus:
        write_sentences(consensus, ids, best)
    return figures


def write_sentences(out: FilePath, ids: list[str], lines: list[str]) -> None:
    write_lines(out, lines if only_count(ids) else named_lines(ids, lines))
