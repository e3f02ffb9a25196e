import hashlib
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import yaml

from cslm.disk.files import read_utf8
from cslm.errors import InputError
from cslm.runtime.presets import CONF
from rescoring.experiments.corpora import CorpusOptions
from rescoring.sample import write_bitext


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A corpus on a server of our own."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    write_bitext(folder, "xx", "en", training=5, held_out=2)
    sums = {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        yield (
            folder,
            CorpusOptions(name="far", source="xx", target="en", tokenize="none", url=url, sha256=sums),
        )
        server.shutdown()


def test_a_corpus_is_downloaded_once(served, tmp_path):
    folder, corpus = served
    files = corpus.files(tmp_path / "own")
    assert files["dev"].targets[0].read_bytes() == (folder / "dev.en").read_bytes()
    files["dev"].source.write_text("damaged")
    assert corpus.files(tmp_path / "own")["dev"].source.read_bytes() == (folder / "dev.xx").read_bytes()
    shutil.rmtree(folder)
    assert corpus.files(tmp_path / "own") == files


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(Path.unlink, "cannot be downloaded"), (lambda path: path.write_text("x"), "wrong checksum")],
)
def test_a_bad_download_says_what_to_put_where(served, tmp_path, spoil, cause):
    folder, corpus = served
    spoil(folder / "dev.en")
    with pytest.raises(InputError, match=f"{cause}.*put dev.en, compressed or not, in DIR/far"):
        corpus.files(tmp_path / "own")
    assert not (tmp_path / "own/dev.en").exists()


def test_the_pinned_checksums_are_those_of_tanaka(shared_data):
    sums = yaml.safe_load((CONF / "data/tanaka-ja-en.yaml").read_text())["sha256"]
    for name, expected in sums.items():
        assert hashlib.sha256(read_utf8(shared_data / f"tanaka-ja-en/{name}.gz")).hexdigest() == expected
    assert len(sums) == 6
