import json
import shutil
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import rescoring
from cslm import load
from cslm.backoff.arpa_writing import write_arpa
from cslm.backoff.estimation import estimate_backoff
from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.text.sentences import Text
from rescoring.nbest.reading import read_nbest
from rescoring.sample import write_bitext
from rescoring.translation.search import decoder
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights
from tests.rescoring.cli.conftest import lines

QUICK = {"iterations": 2, "restarts": 1, "stack": 20, "tuning_hypotheses": 30, "threads": 1}
BUILD = (
    "build train.source=train.xx train.target=train.en dev.source=dev.xx dev.refs=dev.en out=new "
    + " ".join(f"{key}={value}" for key, value in QUICK.items())
)
UNTUNED = f"{BUILD} iterations=0"
TRANSLATE = "translate system=system source=test.xx out=out"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The sample with its English as people write it, and a system for it."""
    folder = tmp_path_factory.mktemp("bitext")
    write_bitext(folder, "xx", "en", training=500, held_out=30)
    for path in list(folder.glob("*.en")):
        write_lines(path, [f"{line.capitalize()}." for line in lines(path)])
    files = (folder / name for name in ("train.xx", "train.en", "dev.xx", "dev.en", "system"))
    rescoring.build(*files, **QUICK)
    return folder


@pytest.fixture
def cslm(cslm, built):
    shutil.copytree(built, cslm.folder, dirs_exist_ok=True)
    return cslm


def exact_share(path):
    return sum(map(str.__eq__, lines(path), lines("test.en"))) / len(lines("test.en"))


@pytest.mark.parametrize("kind", ["phrase", "tuple"])
def test_raw_text_goes_in_and_readable_text_comes_out(cslm, kind):
    figures = cslm.figures(f"{BUILD} kind={kind}")
    assert figures["dev"]["tuned"] == max(figures["dev"]["rounds"]) >= figures["dev"]["rounds"][0]
    cslm("translate system=new source=test.xx out=out")
    assert exact_share("out") > 0.3
    cslm("translate system=new source=dev.xx out=dev.list hypotheses=1")
    cslm("rerank nbest=dev.list out=dev.best")
    cslm("tokenize system=new text=dev.en out=dev.words")
    assert cslm.figures("evaluate hyp=dev.best refs=dev.words")["bleu"] == pytest.approx(
        figures["dev"]["tuned"]
    )


def test_the_distortion_limit_is_stored_whether_it_is_chosen_or_given(cslm):
    for keys, expected in (("", range(4, 14)), ("distortion_limit=0", [0])):
        limit = cslm.figures(f"{UNTUNED} tuning_stack=3 {keys}")["distortion_limit"]
        stored = json.loads(Path("new/system.json").read_text())["limits"]
        assert limit in expected and (stored["distortion_limit"], stored["stack"]) == (limit, QUICK["stack"])


def test_tuning_for_an_error_rate_keeps_the_round_with_the_fewest_errors(cslm):
    dev = cslm.figures(f"{BUILD} metric=wer")["dev"]
    assert dev["tuned"] == min(dev["rounds"]) < max(dev["rounds"])


def test_the_same_seed_gives_the_same_system_on_any_number_of_threads(cslm):
    cslm(f"{BUILD} threads=2")
    assert all(
        Path("new", name).read_bytes() == Path("system", name).read_bytes()
        for name in ("weights.json", "system.json")
    )


def test_lists_total_their_features_and_lead_back_to_the_translation(cslm):
    cslm(TRANSLATE)
    cslm(f"{TRANSLATE} hypotheses=5000 distinct=true out=list")
    nbest = read_nbest("list")
    assert_allclose(read_weights("system/weights.json").scores(nbest), nbest.totals, atol=1e-3)
    cslm("rerank nbest=list out=best")
    cslm("tokenize system=system text=best out=joined undo=true")
    assert lines("joined") == lines("out")
    cslm("tokenize system=system text=test.en out=words")
    cslm("tune nbest=list refs=words out=tuned.json restarts=0 init=system/weights.json")
    cslm(f"{TRANSLATE} weights=tuned.json hypotheses=2 out=again")
    again = read_nbest("again")
    assert_allclose(read_weights("tuned.json").scores(again), again.totals, atol=1e-3)


def test_a_tuple_list_carries_its_tuples(cslm):
    cslm(f"{UNTUNED} kind=tuple distortion_limit=0")
    cslm("translate system=new source=test.xx out=list hypotheses=3")
    assert "PhrasePenalty0" not in read_nbest("list").names
    for sentence, text, _, _, field in (line.split(" ||| ") for line in lines("list")):
        label, *tuples = field.split()
        sides = [
            " ".join(side).replace("|", " ").split()
            for side in zip(*(t.split("||") for t in tuples), strict=True)
        ]
        source = lines("test.xx")[int(sentence)].replace("'", " ' ")
        assert (label, "".join(sides[0]), sides[1]) == ("tuples=", source.replace(" ", ""), text.split())


def test_blank_lines_bars_markers_and_unknown_words_survive(cslm):
    odd = ["", "|", "|||", "<s>", "&", "AT&T", "  ", "Zürich"]
    Path("odd").write_bytes(("\ufeff" + "\r\n".join(odd)).encode())
    assert cslm.figures(f"{TRANSLATE} source=odd")["unknown_words"] == 6
    assert lines("out") == [line.strip() for line in odd]
    cslm(f"{TRANSLATE} source=odd hypotheses=9")
    nbest = read_nbest("out")
    assert nbest.features[:, nbest.names["UnknownWords0"].start].tolist() == [0, 1, 1, 1, 1, 1, 0, 1]


def test_bars_and_markers_are_learnt_like_any_word(cslm):
    write_lines("a", ["| x", "x <s>", "&", "||| &"] * 5)
    write_lines("b", ["</s> y", "y |||", "<unk>", "| <unk>"] * 5)
    cslm(f"{UNTUNED} train.source=a train.target=b dev.source=a dev.refs=b")
    cslm("convert system=new out=moses")
    for system in ("new", "moses/moses.ini"):
        cslm(f"translate system={system} source=a out=out")
        assert lines("out") == lines("b")


def test_shards_merge_to_what_one_job_writes(cslm, monkeypatch):
    cslm(f"{TRANSLATE} hypotheses=5 out=whole")
    monkeypatch.setattr(decoder, "_MOST_WORDS_AT_ONCE", 30)
    for shard in (2, 0):
        cslm(f"{TRANSLATE} hypotheses=5 shards=3 shard={shard}")
    assert not Path("out").exists()
    assert cslm.figures(f"{TRANSLATE} hypotheses=5 shards=3 shard=1")["sentences"] == 30
    assert lines("out") == lines("whole") and not list(Path().glob(".*"))


def test_a_system_goes_to_moses_and_back_and_can_be_moved(cslm):
    cslm("tokenize system=system text=test.xx side=source out=words")
    cslm(f"{TRANSLATE} hypotheses=1")
    cslm("convert system=system out=a/moses")
    cslm("convert system=a/moses/moses.ini out=a/system")
    Path("a").rename("b")
    rescoring.translate("b/system", "words", "again", hypotheses=1)
    assert_allclose(read_nbest("again").totals, read_nbest("out").totals, atol=1e-3)


def test_more_models_score_in_the_search_as_they_do_alone(cslm):
    lower = Text.of(line.lower().replace(".", " .") for line in lines("train.en"))
    write_arpa(estimate_backoff(lower, 3, quiet=True), "lower.arpa")
    Path("map").write_text("I i\n")
    cslm(f"{UNTUNED} extra_models=[lower.arpa,model] word_maps=map lowercase_models=lower.arpa respell=false")
    cslm("translate system=new source=test.xx out=list hypotheses=3")
    nbest = read_nbest("list")
    texts = list(nbest.texts)
    mapped = [" ".join("i" if word == "I" else word for word in text.split()) for text in texts]
    asked = {
        "LM1": ("lower.arpa", mapped),
        "LM2": ("model", texts),
        "LM3": ("lower.arpa", map(str.lower, texts)),
    }
    for name, (path, sentences) in asked.items():
        assert_allclose(
            nbest.features[:, nbest.names[name].start],
            load(path, lowercase=False, strip_punctuation=False).score(sentences),
            atol=1e-3,
        )
    assert_allclose(read_weights("new/weights.json").scores(nbest), nbest.totals, atol=1e-3)
    Path("lower.arpa").unlink()
    assert "lower.arpa is missing" in cslm.refusal("translate system=new source=test.xx out=list")


def test_a_model_in_another_case_is_matched_to_the_system(cslm):
    cslm(f"{TRANSLATE} hypotheses=3 out=plain")
    words = read_nbest("plain").texts
    for name, change in ("lower", str.lower), ("upper", str.upper):
        write_arpa(estimate_backoff(Text.of(map(change, words)), 2, quiet=True), f"{name}.arpa")
        assert f"{name}case=true" in cslm(f"{TRANSLATE} hypotheses=3 model={name}.arpa out={name}").err
    assert lines("lower") == lines("upper")

    assert "respell=false" in cslm(f"{UNTUNED} extra_models=upper.arpa").err
    cslm("translate system=new source=test.xx out=list hypotheses=3")
    nbest = read_nbest("list")
    expected = load("upper.arpa", uppercase=True, strip_punctuation=False).score(nbest.texts)
    assert_allclose(nbest.features[:, nbest.names["LM1"].start], expected, atol=1e-3)


def test_a_mixture_joins_the_search_and_scores_as_it_does_in_rescoring(cslm):
    cslm(f"{TRANSLATE} hypotheses=5 model=model out=searched")
    cslm("rescore nbest=searched model=model out=again")
    again, own = read_nbest("again"), read_weights("system/weights.json").dense
    for searched, rescored in (("CSLM0", "CSLM1"), ("OOV0", "OOV1")):
        assert_allclose(*(again.features[:, again.names[name]] for name in (searched, rescored)), atol=1e-3)
    inherited = Weights(own | {"LM0": (0,), "CSLM0": own["LM0"], "OOV0": (0,)})
    assert_allclose(inherited.scores(read_nbest("searched")), again.totals, atol=1e-3)

    Weights(own | {"CSLM0": (0.1,), "OOV0": (-0.2,)}).save("both.json")
    cslm(f"{TRANSLATE} hypotheses=5 model=model weights=both.json out=searched")
    nbest = read_nbest("searched")
    assert_allclose(read_weights("both.json").scores(nbest), nbest.totals, atol=1e-3)
    assert "CSLM0 has 1 weight here" in cslm.refusal(f"{TRANSLATE} weights=both.json")


def test_several_models_share_the_weight_of_the_systems_own(cslm):
    cslm(f"{TRANSLATE} hypotheses=3 model=[model,model]")
    nbest, own = read_nbest("out"), read_weights("system/weights.json").dense
    half = (own["LM0"][0] / 2,)
    shared = Weights(own | {"LM0": (0,), "CSLM0": half, "CSLM1": half, "OOV0": (0,), "OOV1": (0,)})
    assert_allclose(shared.scores(nbest), nbest.totals, atol=1e-3)


def test_a_loaded_model_joins_the_search_as_its_path_does(cslm):
    rescoring.translate("system", "test.xx", "by_path", model="model", hypotheses=3)
    rescoring.translate("system", "test.xx", "loaded", model=load("model"), hypotheses=3)
    assert lines("loaded") == lines("by_path") and "CSLM0=" in lines("loaded")[0]
    with pytest.raises(InputError, match="give its path"):
        rescoring.translate("system", "test.xx", "out", model=load("model"), shards=2, shard=0)


def test_a_kenlm_binary_works_in_the_search(cslm):
    pytest.importorskip("kenlm")
    data, totals = Path(__file__).parents[3] / "cslm/backoff/data", []
    for name in ("phrases.arpa", "phrases.trie"):
        cslm(UNTUNED, f"extra_models={data / name}", "stack=500")
        cslm("translate system=new source=test.xx out=list hypotheses=1")
        totals.append(read_nbest("list").totals)
    assert_allclose(*totals, atol=1e-3)


@pytest.mark.parametrize(
    ("combine", "expected"), [("alternatives", {"Oslo", "oslo"}), ("intersection", {"oslo"})]
)
def test_extra_tables_are_alternatives_or_an_intersection(cslm, combine, expected):
    Path("table").write_text("lsou ||| Oslo ||| 1\nlsou ||| oslo ||| 0.5\n")
    Path("word").write_text("lsou\n")
    cslm(f"{UNTUNED} extra_tables=table combine={combine} phrase_length=1")
    cslm("translate system=new source=word out=list hypotheses=9")
    assert set(read_nbest("list").texts) == expected


def test_pairs_are_added_for_each_reference_and_useless_ones_are_counted(cslm):
    write_lines("more", ["newu", "", "x " * 201, "oldu"])
    write_lines("first", ["new", "lost", "long", "old"])
    write_lines("second", ["fresh", "lost", "long", ""])
    figures = cslm.figures(
        f"{BUILD} added.source=more added.refs=[first,second]",
        "second_dev.source=test.xx",
        "second_dev.refs=test.en",
    )
    assert (figures["pairs"], figures["skipped"]) == (503, 5)
    assert figures["second_dev"]["tuned"] >= figures["second_dev"]["rounds"][0]
    write_lines("word", ["newu"])
    cslm("translate system=new source=word out=list hypotheses=9 distinct=true")
    assert set(read_nbest("list").texts) == {"new", "fresh"}


def test_a_users_alignment_is_used_as_it_is(cslm):
    write_lines("a", ["f g", "", "h"])
    write_lines("b", ["x y", "skipped", "z"])
    write_lines("links", ["0-1 1-0", "", "0-0"])
    cslm(f"{UNTUNED} train.source=a train.target=b train.alignment=links tokenize=none")
    write_lines("words", ["f", "g"])
    cslm("translate system=new source=words out=out")
    assert lines("out") == ["y", "x"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{BUILD} train.target=dev.en", "train.xx: has 500 lines, but dev.en has 30"),
        (f"{BUILD} dev.refs=train.en", "train.en: has 500 lines, but there are 30 sentences"),
        (f"{BUILD} train.alignment=train.en", "give tokenised text, and tokenize=none"),
        (f"{BUILD} kind=tuple tokenize=none train.tags=train.xx", "target words; give one for each word"),
        (f"{BUILD} added.source=dev.xx", "added.source= and added.refs= go together"),
        (f"{BUILD} second_dev.refs=dev.en", "second_dev.source= and second_dev.refs= go together"),
        (f"{BUILD} word_maps=dev.en", "dev.en: is a word map for no model"),
        (f"{BUILD} kind=tuple extra_tables=dev.en", "which a tuple system cannot use"),
        (f"{BUILD} train.tags=train.en", "train.tags= serves only to cut tuples"),
        (f"{BUILD} train.alignment=[dev.en,test.en]", "train.alignment= has 2 files, for 1 targets"),
        (f"{BUILD} kind=tree", "kind=tree: there is no such choice"),
        (f"{BUILD} symmetrize=[union,grow]", "symmetrize=grow: there is no such choice"),
        (f"{BUILD} phrase_length=9", "phrase_length=9: must be from 1 to 8"),
        (f"{BUILD} out=model", "model: exists and holds other files"),
        (f"{TRANSLATE} source=long", "long:2: has 1001 words, and the most is 1000"),
        (f"{TRANSLATE} hypotheses=5001", "hypotheses=5001: must be from 1 to 5000"),
        (f"{TRANSLATE} system=model", "model: has no system.json"),
        (f"{TRANSLATE} system=test.en", "test.en:1: is not in a [section]"),
        (f"{TRANSLATE} out=system/weights.json", "would overwrite a part of system=system"),
        ("convert system=system out=model", "model: exists and holds other files"),
    ],
)
def test_mistakes(cslm, line, cause):
    write_lines("long", ["a", "a " * 1001])
    assert cause in cslm.refusal(line)


def test_a_damaged_or_newer_system_is_refused(cslm):
    table = Path("system/table0.probs.npy")
    table.write_bytes(table.read_bytes()[:-4])
    assert "the system is damaged (table0.probs.npy has changed)" in cslm.refusal(TRANSLATE)
    manifest = Path("system/system.json")
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"version": 99}))
    assert "upgrade cslm" in cslm.refusal(TRANSLATE)


def test_dev_is_kept_out_of_the_training_text(cslm):
    write_lines("leaky.xx", lines("train.xx") + lines("dev.xx"))
    write_lines("leaky.en", lines("train.en") + lines("dev.en"))
    write_lines("more.en", lines("test.en") * 2 + lines("dev.en"))
    write_lines("less.en", lines("test.en") * 2)

    def figures(keys):
        found = cslm.figures(f"{UNTUNED} {keys}")
        return (
            found["pairs"],
            found["entries"],
            found["dev"]["tuned"],
            cslm.contents()[cslm.folder / "new/model0.txt"],
        )

    leaky = "train.source=leaky.xx train.target=leaky.en"
    assert figures(f"{leaky} lm_text=more.en") == (clean := figures("lm_text=less.en"))
    pairs, _, flattered, _ = figures(f"{leaky} keep_references=true")
    assert pairs == 530 and flattered > clean[2]


def test_a_bitext_that_is_its_own_dev_is_tuned_on_pairs_that_were_not_learnt(cslm):
    for side in "xx", "en":
        write_lines(f"held.{side}", lines(f"dev.{side}")[::10])
        write_lines(f"rest.{side}", [line for at, line in enumerate(lines(f"dev.{side}")) if at % 10])
    same = cslm.figures(f"{UNTUNED} train.source=dev.xx train.target=dev.en")
    apart = cslm.figures(
        f"{UNTUNED} train.source=rest.xx train.target=rest.en dev.source=held.xx dev.refs=held.en"
    )
    assert (same["pairs"], same["dev"]) == (27, apart["dev"])


def test_a_sweep_over_both_kinds_names_the_keys_that_each_has_no_use_for(cslm):
    said = cslm(f"{UNTUNED} -m kind=phrase,tuple phrase_length=2 reordering=false tuple_order=2").err
    assert said.count("ignoring tuple_order=: ") == said.count("ignoring phrase_length= reordering=: ") == 1


def test_a_systems_edited_weights_are_not_replaced(cslm):
    weights = Path("system/weights.json")
    weights.write_text(weights.read_text() + "\n")
    assert "weights.json: has been edited" in cslm.refusal(f"{UNTUNED} out=system")
    weights.rename("mine.json")
    cslm(f"{UNTUNED} out=system")
