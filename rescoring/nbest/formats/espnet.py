"""ESPnet2's decoding folder. Its recipe merges only the first rank, so the jobs' own folders are read."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cslm.disk.files import file_in, in_natural_order
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.nbest.formats.base import ListSource, SentenceFormat
from rescoring.nbest.formats.keyed import read_keyed_lines, read_keyed_numbers
from rescoring.nbest.order import ListOrder
from rescoring.nbest.sentences import SentenceList, finite

_WITHOUT_TAGS = "text_nospecial"  # speech-to-text models such as OWSM put language, task and times in `text`


class Espnet(SentenceFormat):
    is_speech = True
    list_order = ListOrder.NUMBERED

    def recognises(self, source: ListSource) -> bool:
        if source.is_folder:
            return bool(_rank_folders(Path(source.path)))
        if Path(source.path).parent.name.endswith("best_recog"):
            raise source.error("is one rank of ESPnet's lists; name the whole decoding folder")
        return False

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        lists: dict[bytes, tuple[list[bytes], list[float]]] = defaultdict(lambda: ([], []))
        jobs: dict[bytes, Path] = {}
        folder, names = Path(source.path), ["text", "token"]
        ranks = _rank_folders(folder)
        if any(file_in(rank, _WITHOUT_TAGS) for rank in ranks):
            announce(f"{folder}: the hypotheses are those of {_WITHOUT_TAGS}, without the model's tags")
            names = [_WITHOUT_TAGS]
        for rank in ranks:
            text_path, score_path, job = file_in(rank, *names), file_in(rank, "score"), rank.parent
            if not (text_path and score_path):
                raise InputError(f"{rank}: lacks its {names[0]} or score file; copy the folder again")
            texts = read_keyed_lines(text_path)
            for key, score in read_keyed_numbers(score_path, texts).items():
                if jobs.setdefault(key, job) != job:
                    raise InputError(
                        f"{rank}: {key.decode()} is in {jobs[key]} too; remove the older run's job folders"
                    )
                own_texts, own_scores = lists[key]
                own_texts.append(texts[key])
                own_scores.append(score)
        place = str(folder)
        for key, (own_texts, scores) in lists.items():
            yield SentenceList(place, key.decode(), own_texts, finite(scores))


def _rank_folders(folder: Path) -> list[Path]:
    """The folders such as 1best_recog, sorted by job and then by rank."""
    for jobs in ("logdir/output.*/", "output.*/", ""):
        if found := [path for path in folder.glob(f"{jobs}*best_recog") if path.name[0].isdigit()]:
            return in_natural_order(found)
    return []
