"""Lists written as each toolkit writes them. A list is an id, a reference, and (text, score) pairs."""

import csv
import json
import math
from collections import defaultdict
from io import StringIO
from random import Random

from rescoring.nbest.options import ReadingSettings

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


def random_lists(seed, sentences=6, size=None, named=False, words=WORDS):
    random = Random(seed)

    def text(least=0):
        return " ".join(random.choices(words, k=random.randint(least, 6)))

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


def as_lines(records, **style):
    return {"list": [line for record in records for line in json.dumps(record, **style).split("\n")]}


def texts_of(hypotheses):
    return [text for text, _ in hypotheses]


def scores_of(hypotheses):
    return [score for _, score in hypotheses]


def as_csv(rows):
    csv.writer(text := StringIO(), lineterminator="\n").writerows(rows)
    return {"list": text.getvalue().split("\n")[:-1]}


def hyporadise_csv(lists):
    rows = [
        ("".join(f"{text}. " for text, _ in hyps), reference, hyps[0][0], scores_of(hyps))
        for _, reference, hyps in lists
    ]
    return as_csv([("source", "target", "best_hypo", "score"), *rows])


def table(lists):
    rows = [(name, *pair, reference) for name, reference, hyps in lists for pair in hyps]
    return as_csv([("id", "hypothesis", "score", "reference"), *rows])


def plain(lists):
    return {"list": lines("{text}", lists)}


def zmert(lists):
    return {"list": lines("{id} ||| {text} ||| {score} -5.823 -8.813", lists)}


def ctranslate2(lists):
    return {"list": lines("{score} ||| {text}", lists)}


def ctranslate2_json(lists):
    return as_lines(
        {"hypotheses": [text.split(" ") for text, _ in hyps], "scores": scores_of(hyps)}
        for _, _, hyps in lists
    )


def faster_whisper(lists):
    return as_lines(
        {"id": name, "ref": reference, "sequences": texts_of(hyps), "scores": scores_of(hyps)}
        for name, reference, hyps in lists
    )


def sockeye(lists):
    records = (
        {"sentence_id": int(name), "translation": hyps[0][0], "score": -hyps[0][1]}
        | ({"translations": texts_of(hyps), "scores": [[-score] for _, score in hyps]} if hyps[1:] else {})
        for name, _, hyps in lists
    )
    return as_lines(records, sort_keys=True)


def hypr(lists):
    return as_lines(
        {"utt_id": name, "ref": reference, "hyps": texts_of(hyps)}
        | dict.fromkeys(("att_score", "ctc_score", "score"), scores_of(hyps))
        for name, reference, hyps in lists
    )


def espnet1(lists):
    def output(text, score):
        return {"rec_text": f" {text}<eos>".replace(" ", "\u2581"), "score": score}

    utterances = {
        name: {"output": [output(*pair) | {"text": reference} for pair in hyps], "utt2spk": "spk"}
        for name, reference, hyps in lists
    }
    return as_lines([{"utts": utterances}], indent=4, sort_keys=True)


def nemo_manifest(lists):
    return as_lines(
        {"audio_filepath": f"{name}.wav", "text": reference, "pred_text": hyps[0][0], "beams": hyps}
        for name, reference, hyps in lists
    )


def wenet(lists):
    return {
        "list": [
            line for own in lists for line in (f"wav {own[0]}", *lines("candidate {score} {text}", [own]))
        ]
    }


def wenet_json(lists):
    return as_lines(
        {
            "status": "ok",
            "type": "final_result",
            "nbest": json.dumps([{"sentence": text} for text, _ in hyps]),
        }
        for _, _, hyps in lists
    )


def vosk(lists):
    results = ({"alternatives": [{"confidence": s, "text": t} for t, s in hyps]} for _, _, hyps in lists)
    return as_lines(results, indent=2, separators=(",", " : "))


def google(lists):
    return as_lines(
        {"results": [{"alternatives": [{"transcript": text} for text, _ in hyps], "languageCode": "en-us"}]}
        for _, _, hyps in lists
    )


def azure(lists):
    return as_lines(
        {"RecognitionStatus": "Success", "NBest": [{"Confidence": 0.5, "Lexical": text} for text, _ in hyps]}
        for _, _, hyps in lists
    )


def amazon(lists):
    def results(hyps):
        alternatives = [{"transcript": text, "items": [{"confidence": "0.5"}]} for text, _ in hyps]
        return {"transcripts": [{"transcript": hyps[0][0]}], "segments": [{"alternatives": alternatives}]}

    return {
        f"list/{name}.json": [json.dumps({"jobName": "job", "results": results(hyps)})]
        for name, _, hyps in lists
    }


WRITERS = {
    write.__name__.replace("_", "-"): write
    for write in (
        *(moses, marian, joshua, fairseq, zmert, sockeye, ctranslate2, ctranslate2_json, plain, table, jsonl),
        *(espnet, espnet1, kaldi, nemo, nemo_manifest, wenet, wenet_json, vosk, faster_whisper),
        *(mlm_scoring, hyporadise, hyporadise_csv, hypr, google, azure, amazon),
    )
}
SPEECH = list(WRITERS)[list(WRITERS).index("espnet") :]
NAMED = (
    "espnet",
    "espnet1",
    "kaldi",
    "wenet",
    "faster-whisper",
    "mlm-scoring",
    "hypr",
    "amazon",
    "table",
    "jsonl",
)
WITH_REFERENCES = (
    *("fairseq", "espnet1", "nemo", "nemo-manifest", "faster-whisper", "mlm-scoring"),
    *("hyporadise", "hyporadise-csv", "hypr", "table", "jsonl"),
)
WITHOUT_SCORES = ("zmert", "plain", "wenet-json", "hyporadise", "google", "azure", "amazon")
EVENLY_SIZED = ("nemo", "ctranslate2", "plain")


def reading_for(name, folder, size=3, **keys):
    """What the files that a writer saved in `folder` do not tell."""
    needed = {"manifest": folder / "manifest"} if name == "nemo" else {"beam_size": size}
    return ReadingSettings(**(needed if name in EVENLY_SIZED else {}), **keys)


def save(files, folder, encode=lambda rows: "".join(f"{row}\n" for row in rows).encode()):
    for name, rows in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(encode(rows))
    return folder / "list"
