from rescoring.nbest.reading import read_nbest
from rescoring.sample import write_sample

FILES = ("train.txt", "dev.txt", "dev.nbest", "test.txt", "test.nbest")


def sample(folder, seed):
    folder.mkdir()
    write_sample(folder, seed, training=300, held_out=30)
    return {name: (folder / name).read_text().splitlines() for name in FILES}


def test_the_seed_decides_the_sample(tmp_path):
    assert sample(tmp_path / "a", 0) == sample(tmp_path / "b", 0) != sample(tmp_path / "c", 1)


def test_held_out_sentences_are_unseen_and_the_first_pass_gets_some_wrong(tmp_path):
    files = sample(tmp_path / "a", 0)
    train, dev, test = (set(files[f"{part}.txt"]) for part in ("train", "dev", "test"))
    assert not (train & dev or train & test or dev & test)
    nbest = read_nbest(tmp_path / "a" / "test.nbest")
    heard = list(nbest.texts.take(nbest.best(nbest.totals)))
    assert 0 < sum(a == b for a, b in zip(heard, files["test.txt"], strict=True)) < 30
