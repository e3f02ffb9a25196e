"""The command line: Hydra, help, display and sweeps. It is the only package that prints.

Each command is a module of `commands`. Its `execute` calls one public function with its `OPTIONS`.
"""

COMMANDS = {
    "demo": "run the whole pipeline on a small synthetic sample",
    "run": "train, rescore, tune, rerank and evaluate in one go",
    "train": "train a back-off model and seven networks, and mix them",
    "estimate": "estimate a Kneser-Ney model alone, from text of any length",
    "mix": "interpolate existing models into one",
    "perplexity": "measure a model on a text",
    "score": "print each sentence's natural-log probability",
    "recognize": "make n-best lists from audio, or from CTC scores",
    "rescore": "add a model's scores to an n-best list",
    "tune": "find feature weights by minimum error rate training",
    "rerank": "write the best hypothesis of each list",
    "evaluate": "score hypotheses, and test their difference from a baseline",
    "build": "train and tune a translation system on a bitext",
    "translate": "write a system's translations, or its n-best lists",
    "confusion": "turn lattices or lists into confusion networks, and measure them",
    "punctuate": "add punctuation to text, lattices or confusion networks",
    "recase": "restore a text's case",
    "web_model": "make a back-off model from Web 1T's counts",
    "tokenize": "split a text into a system's words, or join them again",
    "convert": "turn a moses.ini into a system folder, or the reverse",
    "experiment": "reproduce the papers' tables on a corpus",
}
