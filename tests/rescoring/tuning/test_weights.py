import pytest

from cslm.errors import InputError
from rescoring.nbest.reading import read_nbest
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import HiddenPenalty, Weights

INI = """\
[feature]
KENLM name=LM0 order=4
[weight]
LM0= 9
# the last line for a name wins
TM0= 0.25 -1e-1  # two of them
LM0= 0.5
WT_a~b= 2
UnknownWordPenalty0= 1
"""
JSON = '{"format": "cslm-weights", "version": 1, "dense": {"LM0": [0.5]}}'


@pytest.fixture
def saved(tmp_path):
    def save(text, name="weights"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return save


@pytest.fixture
def nbest(saved):
    lines = (
        "0 ||| a ||| LM0= -2 TM0= -4 -10 WT_a~b= 1.5 WT_other= 1 ||| 2\n"
        "0 ||| b ||| LM0= -40 TM0= -8 0 ||| -122\n"
        "0 ||| c ||| LM0= -14 TM0= 0 0 ||| -7\n"
    )
    return read_nbest(saved(lines, "list"))


@pytest.mark.parametrize("penalty", [None, HiddenPenalty(100.0, {"LM0": (1 / 7,)})])
def test_saved_weights_read_back_exactly(tmp_path, penalty):
    weights = Weights({"LM0": (1 / 3,), 'é"': (-1e-300, 0.1 + 0.2)}, {"a_b": 2.0}, 1e20, penalty)
    weights.save(tmp_path / "weights")
    assert read_weights(tmp_path / "weights") == weights
    assert '    "LM0": [0.3333333333333333],\n' in (tmp_path / "weights").read_text()


@pytest.mark.parametrize(
    "text",
    [
        INI,
        "\ufeff" + INI.replace("\n", "\r\n"),
        INI.replace("\n", "\r"),
        INI.replace("= ", "=").replace("LM0=0", "LM0 = 0"),
    ],
    ids=["clean", "windows", "cr", "spacing"],
)
def test_a_moses_ini_gives_mosess_totals(saved, nbest, text):
    assert read_weights(saved(text)).scores(nbest) == pytest.approx([2, -122, -7])


def test_weights_that_did_not_decode_the_list_still_find_its_penalties(saved, nbest):
    weights = read_weights(saved("[weight]\nTM0= 0 0\nLM0= -12\n"))
    assert weights.scores(nbest).tolist() == [24, 480 - 100, 168]


def test_an_old_moses_ini(saved):
    saved("pp_a~b 0.5\n", "sparse")
    text = (
        "[weight-d]\n0.3\n0.1\n\n[weight-l]\n0.5\n[weight-t]\n1\n2\n[weight-w]\n-1\n[weight-file]\nsparse\n"
    )
    dense = {"d": (0.3, 0.1), "lm": (0.5,), "tm": (1, 2), "w": (-1,)}
    assert read_weights(saved(text)) == Weights(dense, {"pp_a~b": 0.5}, 0, HiddenPenalty(100, dense))


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("LM0= 1", "the list has TM0, for which there are no weights"),
        ("LM0= 1\nTM0= 1 1\nCSLM0= 1\nOOV0= 1", "there are weights for CSLM0, OOV0, which the list lacks"),
        ("LM0= 1\nTM0= 1", "TM0 has 1 weight, but 2 values"),
    ],
)
def test_weights_for_other_features_are_named(saved, nbest, lines, message):
    with pytest.raises(InputError, match=f"weights: {message}"):
        read_weights(saved(f"[weight]\n{lines}")).scores(nbest)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("some text\n", "holds no weights"),
        ("[weight]\nLM0 0.5\n", ":2: is not a weight"),
        ("[weight]\nLM0= 0.5 TM0= 1 1\n", ":2: is not a weight; write one feature a line"),
        ("// tuned\n" + JSON, "truncated or not valid JSON at line 1"),
        (f"[{JSON}]", "is not of the format cslm-weights"),
        (JSON.replace("[0.5]", '[0.5], "LM0": [1]'), "'LM0' occurs twice"),
        ("[weight]\nLM0= 0,5\n", ":2: '0,5' is not a row of finite numbers"),
        ("[weight-l]\nnan\n", ":2: 'nan' is not a row of finite numbers"),
        (JSON[:-5], "truncated or not valid JSON at line 1"),
        ('{"LM0": 1}', "is not of the format cslm-weights"),
        (JSON.replace(": 1,", ": 2,"), "has format version 2.*upgrade"),
        (JSON.replace("0.5", "NaN"), "'LM0' needs a finite number, not NaN"),
        (JSON.replace("0.5", '"0.5"'), "'LM0' needs a finite number"),
        (JSON.replace("dense", "dens"), "unknown key 'dens'"),
        (JSON.replace('{"LM0": [0.5]}', "[]"), "'dense' is missing, or not a table"),
        (JSON[:-1] + ', "hidden_penalty": {"size": 100, "first_pass": {"LM0": [1, 2]}}}', "not as many"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(saved, text, message):
    with pytest.raises(InputError, match=f"weights.*{message}"):
        read_weights(saved(text))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("# tuned\r\na_b 1\r\nWT_=~= 2\r\n", {"a_b": 1, "WT_=~=": 2}),
        ("a_b= 1\nWT_=~== 2\n", {"a_b": 1, "WT_=~=": 2}),
    ],
)
def test_a_file_of_sparse_weights_with_or_without_equals_signs(saved, lines, expected):
    saved(lines, "sparse")
    assert read_weights(saved("[weight]\nLM0= 1\n[weight-file]\nsparse\n")).sparse == expected


@pytest.mark.parametrize(("weight", "penalty"), [(0, 0), (0.5, -50), (1, -100)])
def test_the_unknown_word_weight_of_a_moses_ini_sets_the_penalty(saved, weight, penalty):
    nbest = read_nbest(saved(f"0 ||| a ||| LM0= -2 ||| -2\n0 ||| b ||| LM0= -1 ||| {penalty - 1}\n", "list"))
    weights = read_weights(saved(f"[weight]\nLM0= 1\nUnknownWordPenalty0= {weight}\n"))
    assert weights.scores(nbest).tolist() == [-2, penalty - 1]


def test_names_that_differ_in_case_are_not_matched_silently(saved, nbest):
    with pytest.raises(InputError, match="weights for lm0, which the list lacks, and the list has LM0"):
        read_weights(saved(INI.replace("LM0", "lm0"))).scores(nbest)


def test_a_saved_file_cut_anywhere_is_refused(saved, tmp_path):
    Weights({"LM0": (0.25,)}, {"a_b": 2.0}, 0.5, HiddenPenalty(100.0, {"LM0": (1.0,)})).save(
        tmp_path / "whole"
    )
    text = (tmp_path / "whole").read_text().rstrip()
    for size in range(1, len(text)):
        with pytest.raises(InputError, match="truncated"):
            read_weights(saved(text[:size]))


@pytest.mark.parametrize(("lines", "helps"), [("LM0= 1\nTM0= 1 1\nCSLM0= 1", True), ("Score0= 1", False)])
def test_rescoring_is_advised_only_if_it_could_make_the_weights_fit(saved, nbest, lines, helps):
    with pytest.raises(InputError, match="use weights made for the same features") as refusal:
        read_weights(saved(f"[weight]\n{lines}")).scores(nbest)
    assert ("rescore the list first" in str(refusal.value)) is helps
