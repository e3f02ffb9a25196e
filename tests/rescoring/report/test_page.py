import os
import pickle
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import sacrebleu

from rescoring.metrics.catalogue import all_metrics
from rescoring.metrics.references import References
from rescoring.nbest.reading import read_nbest
from rescoring.report.page import ModelInfo, Report
from rescoring.report.results import Change, compare_systems
from rescoring.report.systems import CONTROL, RESCORED
from rescoring.tuning.weights import Weights

HOSTILE = "</dd><script>document.title='run'</script><img/src=x/onerror=document.title='run'>&amp;"
PAIRS = [
    ("i need a ticket too rome", "i need a ticket to rome"),
    ("where is the old station", "were is old station"),
    ("we would like some tea", "we would like some tea"),
    ("one seat for today please", f"one seat for today {HOSTILE}"),
]
REFERENCES = ["i need a ticket to rome", "where is the old station", "we would like some tea", HOSTILE]


class Page(HTMLParser):
    """The texts directly inside each kind of element, and every attribute."""

    def __init__(self, html):
        super().__init__()
        self.texts, self.attributes, self._open = {}, [], []
        self.feed(html)

    def handle_starttag(self, name, attributes):
        self._open.append(name)
        self.texts.setdefault(name, [])
        self.attributes += attributes

    def handle_endtag(self, name):
        self._open.pop()

    def handle_data(self, text):
        if self._open:
            self.texts[self._open[-1]].append(text)


@pytest.fixture
def report(tmp_path):
    lines = (f"{n} ||| {text} ||| F= 1 ||| 0\n" for n, pair in enumerate(PAIRS) for text in pair)
    (tmp_path / "list").write_text("".join(lines))
    (tmp_path / "curves.csv").write_text(
        "member,epoch,train_perplexity,dev_perplexity,seconds\n"
        "network1,0,,900,1\nnetwork1,1,40,40,2\nnetwork1,2,10,20,3\nnetwork1,3,5,10,4\n"
    )
    rankings = {CONTROL: np.tile([1.0, 0], 4), RESCORED: np.tile([0, 1.0], 4)}
    metrics, references = all_metrics(), References.of([text] for text in REFERENCES)
    results = compare_systems(
        read_nbest(tmp_path / "list"), references, rankings, metrics, metrics[0], seed=0
    )
    weights = {CONTROL: Weights({"TM0": (0.25, -0.5)}), RESCORED: Weights({HOSTILE: (0.125,)})}
    models = [ModelInfo(HOSTILE, tmp_path, {"backoff": 0.3, "network1": 0.7})]
    return Report({"test.nbest": HOSTILE}, metrics, metrics[0], {"test": results}, models, weights)


def bleu(texts):
    return sacrebleu.corpus_bleu(texts, [REFERENCES], tokenize="none").score


def check_contents(page):
    control, rescored = map(bleu, zip(*PAIRS, strict=True))
    assert {f"{control:.2f}", f"{rescored:.2f}", f"{rescored - control:+.2f}"} <= set(page.texts["td"])
    assert {"0.700", "-0.5000", "0.1250"} <= set(page.texts["td"])
    assert sorted(page.texts["del"]) == ["please", "the", "too", "where"]
    assert sorted(page.texts["ins"]) == [HOSTILE, "to", "were"]
    assert page.texts["title"] == ["Rescoring report"] and HOSTILE in page.texts["th"]
    assert not {"script", "img", "link"} & page.texts.keys()
    assert not {"src", "href", "onerror"} & {name for name, _ in page.attributes}


def test_the_page_holds_the_results_and_users_text_stays_text(report):
    check_contents(Page(report.html()))


def test_a_changes_gain_is_its_effect_on_the_corpus_score(report):
    control = [pair[0] for pair in PAIRS]
    changes = report.parts["test"].changes
    assert [change.id for change in changes] == ["0", "1", "3"]
    for change in changes:
        changed = [change.rescored if text == change.control else text for text in control]
        assert change.gain == pytest.approx(bleu(changed) - bleu(control))


def test_in_a_script_without_spaces_only_the_changed_characters_are_marked(report):
    changes = [Change("0", "他在用iPad 写信", "她在用iPhone 写信", [], 1)]
    html = report._replace(parts={"test": report.parts["test"]._replace(changes=changes)}).html()
    assert "<ins>她</ins>在用<ins>iPhone</ins> 写信" in html


def test_curves_are_on_a_log_scale(report):
    plot = ElementTree.fromstring(report.models[0].curves_svg())
    dots = [(dot.get("x"), dot.get("y")) for dot in plot.findall(".//{*}g[@clip-path]/{*}use")]
    xs, ys = np.array(dots, float).T
    assert len(xs) == 3 and ys[0] < ys[-1]
    assert np.diff(xs, 2) == pytest.approx(0, abs=0.01) and np.diff(ys, 2) == pytest.approx(0, abs=0.01)


def test_a_members_name_stays_text_in_any_script(report, tmp_path, recwarn):
    name = f"$x^2$ 日本語 हिन्दी {HOSTILE}"
    curves = tmp_path / "curves.csv"
    curves.write_text(curves.read_text().replace("network1", f"{name}\x01"))
    page = Page(report.html())
    check_contents(page)
    assert f"{name}\ufffd" in page.texts["text"] and not recwarn


def test_the_page_is_the_same_each_time_and_leaves_matplotlibs_settings_alone(report):
    first = report.html()
    with matplotlib.rc_context({"text.usetex": True, "lines.linewidth": 9, "svg.fonttype": "path"}):
        before = matplotlib.rcParams.copy()
        assert report.html() == first
        assert dict.__eq__(matplotlib.rcParams, before)  # its own comparison would choose a backend


@pytest.mark.parametrize(("has_curves", "imported"), [(False, []), (True, ["matplotlib"])])
def test_only_curves_import_matplotlib(report, tmp_path, has_curves, imported):
    if not has_curves:
        (tmp_path / "curves.csv").unlink()
    program = (
        "import pickle, sys, rescoring.jobs.run; print('<svg' in pickle.load(sys.stdin.buffer).html(), "
        "*{'matplotlib', 'matplotlib.pyplot'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], input=pickle.dumps(report))
    assert printed.decode().split() == [str(has_curves), *imported]


def test_changes_are_listed_by_kind_with_the_largest_first_and_cut_at_500(report):
    changes = [Change(f"id{gain}", "a", "b", ["b"], gain) for gain in range(-2, 503)]
    page = Page(report._replace(parts={"test": report.parts["test"]._replace(changes=changes)}).html())
    assert page.texts["summary"] == [
        "Better by BLEU: 502, of which the first 500 follow",
        "Worse by BLEU: 2",
        "No different by BLEU: 1",
    ]
    shown = [text for text in page.texts["dd"] if text.startswith("id")]
    assert shown == [f"id{gain}" for gain in (*range(502, 2, -1), -2, -1, 0)]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_chromium_sees_the_same(report, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(report.html(), "utf-8")
    flags = (
        "--headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update"
    )
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = ["chromium", *flags.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    done = subprocess.run([*command, path.as_uri()], capture_output=True, text=True, check=True, timeout=300)
    check_contents(Page(done.stdout))
