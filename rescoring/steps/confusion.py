"""From a recogniser's output to confusion networks, their consensus, and graph error rates."""

from typing import Any

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.text import Text
from rescoring.figures import Figures
from rescoring.metrics import read_references
from rescoring.speech.formats import moses
from rescoring.speech.lattices import Lattice
from rescoring.speech.networks import ConfusionNetwork, named_lines, only_count
from rescoring.speech.reading import Hearing, networks_of_text


def confusion(
    input: FilePath,
    out: FilePath | None = None,
    *,
    consensus: FilePath | None = None,
    refs: FilePath | None = None,
    **hearing: Any,
) -> Figures:
    """Write Moses's confusion networks, and their `consensus`. Transcripts as `refs` give error rates.

    `hearing` are the keys of conf/shared/hearing.yaml, such as `least_posterior`.
    """
    settings = Hearing(**hearing)
    heard = settings.read(input)
    networks: list[ConfusionNetwork] = []
    lattices: list[Lattice] = []
    for each in networks_of_text(Text.of(heard)) if isinstance(heard, Strings) else heard:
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
    if refs:
        figures["error_rates"] = _error_rates(lattices, networks, refs)
    if out:
        moses.write(out, networks)
    if consensus:
        write_sentences(
            consensus, [each.id for each in networks], [" ".join(each.consensus()) for each in networks]
        )
    return figures


def write_sentences(out: FilePath, ids: list[str], lines: list[str]) -> None:
    write_lines(out, lines if only_count(ids) else named_lines(ids, lines))


def _error_rates(
    lattices: list[Lattice], networks: list[ConfusionNetwork], refs: FilePath
) -> dict[str, float]:
    """In percent. Those of whole lattices and networks are graph error rates."""
    references = Text.of(read_references(refs, [network.id for network in networks]).texts)
    transcripts = [each.consensus() for each in networks_of_text(references)]

    def path(words: list[str]) -> Lattice:
        return ConfusionNetwork.of_words("", words).as_lattice()

    graphs = {
        "best_path": [path(each.best_words()) for each in lattices],
        "consensus": [path(each.consensus()) for each in networks],
        "lattice": lattices,
        "network": [each.as_lattice() for each in networks],
    }
    errors = {name: sum(map(Lattice.least_errors, own, transcripts)) for name, own in graphs.items() if own}
    return {name: 100 * count / max(len(references.tokens), 1) for name, count in errors.items()}
