"""Lists written as each toolkit writes them. A list is an id, a reference, and (text, score) pairs."""

import json
import math
from collections import defaultdict
from random import Random

WORDS = [
    "the",
    "red",
    "door",
    "é",
    "中文",
    "a=1",
    "null",
    '"',
    "x\u00a0y",
    "H-1",
    "tensor(1)",
    "\u2028",
    "7up",
]


def random_lists(seed, sentences=6, size=None, named=False):
    random = Random(seed)

    def text(least=0):
        return " ".join(random.choices(WORDS, k=random.randint(least, 6)))

    def hypotheses():
        scores = sorted(
            (-random.randint(1, 9999) / 8 for _ in range(size or random.randint(1, 12))), reverse=True
        )
        return [(text(), score) for score in scores]

    return [(f"spk-{n}-b" if named else str(n), text(1), hypotheses()) for n in range(sentences)]


def lines(template, lists, **extra):
    return [
        template.format(id=name, text=text, score=score, rank=rank, **{k: f(score) for k, f in extra.items()})
        for name, _, hypotheses in lists
        for rank, (text, score) in enumerate(hypotheses, 1)
    ]


def moses(lists):
    return {"list": lines("{id} ||| {text}  ||| LM0= {score} TM0= -1 -2 ||| {score}", lists)}


def marian(lists):
    return {
        "list": lines("{id} ||| {text} ||| 0-0 1-2 ||| WordScores= -1 -2 ||| F0={score} ||| {score}", lists)
    }


def joshua(lists):
    template = "{id} ||| {text} ||| tm_pt_0={score} {glue}WordPenalty=-1.303 ||| {score}"
    return {"list": lines(template, lists, glue=lambda score: "Glue=1 " * (score % 1 < 0.5))}


def fairseq(lists):
    found = ["2020-01-01 | INFO | fairseq_cli.generate | NOTE: scores are in base 2"]
    for name, reference, hypotheses in lists:
        found += [f"S-{name}\tdie Tür", f"T-{name}\t{reference}"]
        for text, score in hypotheses:
            bits = score / math.log(2)
            found += [
                f"H-{name}\t{bits}\tx@@ {text}",
                f"D-{name}\t{bits}\t{text}",
                f"P-{name}\t" + f"{bits:.4f} " * (text.count(" ") + 2),
            ]
    return {"list": [*found, "Generate test with beam=5: BLEU4 = 1.0"]}


def espnet(lists):
    files = defaultdict(list)
    for number, (name, _, hypotheses) in enumerate(lists):
        for rank, (text, score) in enumerate(hypotheses, 1):
            folder = f"list/logdir/output.{1 + 11 * number // len(lists)}/{rank}best_recog"
            files[f"{folder}/text"].append(f"{name} {text}")
            spelling = (f"tensor({score})", f"tensor({score}, device='cuda:0')", score)[rank % 3]
            files[f"{folder}/score"].append(f"{name} {spelling}")
    return files


def kaldi(lists):
    return {
        "list/text": sorted(lines("{id}-{rank} {text}", lists), key=lambda line: line.split()[0]),
        "list/ac_cost": lines("{id}-{rank} {cost}", lists, cost=lambda score: -6 * score),
        "list/lm_cost": lines("{id}-{rank} {cost}", lists, cost=lambda score: -score / 2)[::-1],
    }


def nemo(lists):
    manifest = [json.dumps({"audio_filepath": "a.wav", "text": reference}) for _, reference, _ in lists]
    return {"list": lines("{text}\t{score}", lists), "manifest": manifest}


def mlm_scoring(lists):
    document = {
        name: {"ref": reference}
        | {f"hyp_{rank}": {"score": score, "text": f" {text}"} for rank, (text, score) in enumerate(hyps, 1)}
        for name, reference, hyps in lists
    }
    return {"list": json.dumps(document, indent=1, sort_keys=True).split("\n")}


def hyporadise(lists):
    document = [{"input": [text for text, _ in hyps], "output": reference} for _, reference, hyps in lists]
    return {"list": [json.dumps(document, ensure_ascii=False)]}


def jsonl(lists):
    entries = (
        {
            "id": name,
            "refs": [reference],
            "hypotheses": [{"text": text, "score": score} for text, score in hyps],
        }
        for name, reference, hyps in lists
    )
    return {"list": [json.dumps(entry, ensure_ascii=False) for entry in entries]}


WRITERS = {
    write.__name__.replace("_", "-"): write
    for write in (moses, marian, joshua, fairseq, espnet, kaldi, nemo, mlm_scoring, hyporadise, jsonl)
}


def save(files, folder, encode=lambda rows: "".join(f"{row}\n" for row in rows).encode()):
    for name, rows in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(rows))
    return folder / "list"
