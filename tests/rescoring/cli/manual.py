"""The manual's pages, and its commands with tiny networks and narrow searches."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PAGES = {
    str(page.relative_to(ROOT)): page.read_text()
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")))
}
NETWORKS = [
    "ensemble.projections=[12,16]",
    "ensemble.hidden=24",
    "ensemble.epochs=1",
    "ensemble.batch_size=64",
]
SEARCH = ["iterations=1", "restarts=1", "stack=10", "tuning_hypotheses=10"]
# These need a cluster, a GPU or a public corpus, so only their settings are composed.
OUT_OF_REACH = re.compile(r"launcher=(slurm|lab)|device=\[?cuda|\bdata=(?!sample)")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def commands(block):
    """Each command's words, as a shell splits them. It finds no other program, and reads no file."""
    script = f'PATH=/nowhere; cslm() {{ printf \'%s\\t\' "$@"; echo; }}; cd() {{ cslm cd "$1"; }}\n{block}'
    printed = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=False).stdout
    return [line.split("\t")[:-1] for line in printed.splitlines()]


def stand_in(named):
    """The folder of a tiny model, in the place of one on the hub. A model of speech gets a recording too."""
    folder = Path(named[0].rpartition("/")[2])
    if folder.exists():
        return folder.name
    if named.string.startswith("acoustic="):
        sounds = pytest.importorskip("tests.rescoring.recognition.sounds")
        models = pytest.importorskip("tests.rescoring.recognition.speech_models")
        sounds.save(Path("recordings/call.wav"), sounds.babble(1))
        (models.write_whisper if "whisper" in folder.name else models.write_ctc)(folder)
    else:
        pytest.importorskip("tests.cslm.pretrained.tiny_models").write("llama", folder.name)
    return folder.name


def shrunk(words):
    name, line = words[0], " ".join(words)
    if OUT_OF_REACH.search(line):
        return [word.partition(",")[0] if "[" not in word else word for word in words] + ["--cfg", "job"]
    trains = name in ("train", "experiment") or (
        name == "run" and "train.text=" in line and "train.nbest=" not in line
    )
    keys = (NETWORKS[1:] if "sweep=" in line else NETWORKS) * trains + SEARCH * (
        name in ("build", "experiment")
    )
    keys = ["fine_tune.epochs=1"] if "init=hf:" in line else keys
    keys += ["restarts=1"] * (name in ("run", "tune")) + ["hypotheses=10"] * (
        "hypotheses=" in line or name == "experiment"
    )
    keys += ["hydra.sweeper.n_trials=1"] * bool(re.search("sweeper=optuna|-name search", line))
    swept = {word.partition("=")[0] for word in words if "," in word and "[" not in word}
    keys = [key for key in keys if key.partition("=")[0] not in swept]
    return [re.sub(r"hf:[\w/-]+", stand_in, word) for word in words] + keys + ["threads=1"]
