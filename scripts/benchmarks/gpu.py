"""Times scoring on a GPU in each precision, fused and not, against plain `linear` and `log_softmax`.

    python -m scripts.benchmarks.gpu NBEST MODEL [--device cuda] [--hypotheses N]

The list is parsed, and its distinct hypotheses are split into words, before the clock starts; the time of the
second step is shown once. A run is then everything from tokens on the host to sentence scores on the host.
The plain run is given the same distinct contexts, already on the device, and computes the networks alone.
With --device cpu the GPU's code runs on CPU tensors, which checks this script and the errors, not the speed.
"""

import statistics
import sys
import time
from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cslm.errors import InputError
from cslm.mixture.model import LanguageModel
from cslm.mixture.shortlist import ShortListed
from cslm.neural.inference import NetworkModel
from cslm.neural.network import Network
from cslm.neural.weights import ranks_of
from cslm.runtime.compute import Compute
from cslm.scorers.loading import load_on
from cslm.text.device_ngrams import DeviceNGrams
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.measuring import argument_parser

_PLAIN_BLOCK = 65536  # n-grams


def main() -> None:
    parser = argument_parser(__doc__, "nbest")
    parser.add_argument("model", type=Path, help="a folder trained with ensemble=paper")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--hypotheses", type=int, help="score only a seeded sample of this many")
    parser.add_argument("--repeats", type=int, default=5, help="after one to warm up; the median is shown")
    options = parser.parse_args()
    compute = Compute.choose(options.device, options.threads)
    torch.set_num_threads(compute.threads)
    name = "CPU tensors" if compute.on_cpu else torch.cuda.get_device_name(compute.device)
    print(f"{name}, torch {torch.__version__}")

    strings = read_nbest(options.nbest).texts
    if options.hypotheses:
        strings = strings.take(np.random.default_rng(0).permutation(len(strings))[: options.hypotheses])
    timed = partial(_median_seconds, compute=compute, repeats=options.repeats)
    text = Text.of(strings.distinct()[0])
    splitting = timed(lambda: Text.of(strings.distinct()[0]))
    print(f"{len(strings)} hypotheses, {len(text)} distinct: found and split in {splitting:.4f} s")

    reference = load_on(options.model, compute)
    expected = _scores(reference, text)
    networks, ngrams = _plain_inputs(reference, text, compute)
    print(
        f"{len(ngrams)} n-grams, {len(ngrams.contexts)} contexts, {len(networks)} networks in the plain run"
    )
    print(
        "precision  fused  seconds  plain seconds  times as fast  mean error  worst error"
        "  networks' mean  networks' worst"
    )
    for precision in "float32", "bf16":
        dtype = replace(compute, precision=precision).scoring_type
        cast = [deepcopy(network).to(dtype) for network in networks]
        starts = range(0, len(ngrams), _PLAIN_BLOCK)
        blocks = [ngrams.part(slice(start, start + _PLAIN_BLOCK)) for start in starts]
        plain = timed(partial(_plain_log_probs, cast, blocks)) if cast else np.nan
        for fused in False, True:
            try:
                chosen = Compute.choose(options.device, options.threads, precision=precision, fused=fused)
            except InputError as error:
                print(f"{precision:<9}  not run: {error}")
                continue
            model = load_on(options.model, chosen)
            errors, single = np.split(np.abs(_scores(model, text) - expected), [1])
            seconds = timed(partial(model.score_text, text))
            print(
                f"{precision:<9}  {fused!s:<5}  {seconds:7.4f}  {plain:13.4f}  {plain / seconds:13.2f}"
                f"  {errors.mean():10.2g}  {errors.max():11.2g}  {single.mean():14.2g}  {single.max():15.2g}",
                flush=True,
            )


def _scores(model: LanguageModel, text: Text) -> np.ndarray:
    """[1 + networks, sentences]: the mixture's, and then each network's own."""
    model = model.forward_only()
    is_network = [isinstance(member, NetworkModel | ShortListed) for member in model.mixture.members.values()]
    members = model.score_text(text, by_member=True).log_probs
    return np.vstack([model.score_text(text).log_probs, members[is_network]])


def _plain_inputs(model: LanguageModel, text: Text, compute: Compute) -> tuple[list[Network], DeviceNGrams]:
    """The networks with one softmax over the whole vocabulary, and the text's n-grams as their ranks."""
    vocabulary, order = model.mixture.vocabulary, model.mixture.order
    networks = [
        member.network
        for member in model.mixture.members.values()
        if isinstance(member, NetworkModel) and not member.network.shape.cuts
        if member.vocabulary == vocabulary and member.order == order
    ]
    ngrams, _ = NGrams.of_text(text.encoded(vocabulary), order)
    ranks = ranks_of(np.arange(len(vocabulary)), len(vocabulary))
    return networks, DeviceNGrams.of_host(ngrams.renumbered(ranks), compute.device)


def _plain_log_probs(networks: list[Network], blocks: list[DeviceNGrams]) -> list[Tensor]:
    answers = []
    for network in networks:
        weight, bias = network.output_layer().head
        for block in blocks:
            features = network.upper_layers(network.first_layer(block.contexts))  # [contexts, features]
            log_probs = functional.linear(features, weight, bias).log_softmax(1)  # [contexts, words]
            answers.append(log_probs[block.rows, block.words])
    return answers


def _median_seconds(work: Callable[[], object], compute: Compute, repeats: int) -> float:
    times = []
    for _ in range(1 + repeats):
        start = time.perf_counter()
        work()
        if not compute.on_cpu:
            torch.cuda.synchronize(compute.device)
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
