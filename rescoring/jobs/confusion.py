"""From a recogniser's output to confusion networks, their consensus, and graph error rates."""

from cslm.disk.files import paths_of
from cslm.errors import InputError
from cslm.jobs.job import job
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures, Result
from cslm.text.files import SentenceFile
from cslm.text.sentences import Text
from rescoring.jobs.options.speech import ConfusionOptions
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import References
from rescoring.metrics.relatedness import why_unrelated
from rescoring.speech.confusion_networks import ConfusionNetwork
from rescoring.speech.error_rates import error_rates
from rescoring.speech.formats import moses
from rescoring.speech.lattices import Lattice
from rescoring.speech.reading import UtteranceReader
from rescoring.speech.transcripts import references_of, with_undecoded, write_transcripts


class ConfusionResult(Result):
    sentences: int
    columns: int
    entries: int
    error_rates: dict[str, float]  # with `refs`: of the consensus, and of each graph's nearest path


@job(ConfusionOptions)
@announced_on_success()
def confusion(options: ConfusionOptions) -> ConfusionResult:
    """Write Moses's confusion networks, and their `consensus`. Transcripts as `refs` give error rates."""
    reader, refs = UtteranceReader.from_options(options), options.refs
    utterances = reader.read(options.input)
    if isinstance(utterances, SentenceFile):
        utterances = iter(ConfusionNetwork.of_sentences(utterances.names(), Text.of(utterances.texts)))
    networks: list[ConfusionNetwork] = []
    lattices: list[Lattice] = []
    for utterance in utterances:
        networks.append(reader.confusion_network(utterance))
        if refs and isinstance(utterance, Lattice):
            lattices.append(utterance)
    if not networks:
        raise InputError(f"{options.input}: the file is empty; check the step that wrote it")
    sizes = [len(column) for network in networks for column in network.columns]
    figures: Figures = {"sentences": len(networks), "columns": len(sizes), "entries": sum(sizes)}
    ids, best = [each.id for each in networks], [each.consensus_text() for each in networks]
    if refs:
        filled = max((number for number, each in enumerate(networks, 1) if each.columns), default=0)
        references = references_of(ids, filled, refs, options.ids, options.ignore_undecoded)
        count, firsts = len(references), [texts[0] for texts in references.by_sentence()]
        if options.check_references and (reason := why_unrelated(ids[:count], best[:count], firsts)):
            raise InputError(
                f"{paths_of(refs)[0]}: {reason}; give the input's own transcripts, in its order or with its "
                "ids, or say check_references=false to use these"
            )
        transcripts, keys = References.of(with_undecoded(references)), Conventions.from_options(options)
        figures["error_rates"] = error_rates(lattices[:count], networks[:count], transcripts, keys)
    if options.out:
        moses.write(options.out, networks)
    if options.consensus:
        write_transcripts(options.consensus, ids, best)
    return ConfusionResult(figures)
