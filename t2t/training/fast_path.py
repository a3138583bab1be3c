"""The end of a run: fit a screen, and find the fastest way to generate that writes as well as the exact one."""

import logging
from collections.abc import Iterator
from pathlib import Path

import torch
from torch import Tensor

from t2t.config.hardware import Hardware
from t2t.data.arrays import similar_length_batches
from t2t.data.corpus import Corpus
from t2t.data.references import references_of
from t2t.formats.tensors import write_tensors
from t2t.inference.fast_path import FAST, Tensors, Trial, record_of
from t2t.inference.folder import read_description, read_weights
from t2t.inference.generation import generate
from t2t.inference.runtime import RuntimeEngine
from t2t.inference.search import search_of
from t2t.metrics.bleu import Bleu, tokenizers_for
from t2t.model.batch import TensorBatcher
from t2t.model.building import model_of
from t2t.model.table_to_text import TableToText
from t2t_kernels import Screen, fit_screen

log = logging.getLogger(__name__)

FEWEST_TABLES, MOST_TABLES = 50, 1000  # fewer would pass anything, and more only take longer
MOST_BLEU_LOST, LEAST_IDENTICAL = 0.2, 0.8
SCREEN_TOKENS = 8000
PATHS = (("int8", True), ("int8", False), ("bf16", False))  # the precision and whether it is screened, fastest first


def record_fast_path(folder: Path, train: Corpus, valid: Corpus, threads: int | None) -> None:
    references = references_of(valid)
    if len(references.texts) < FEWEST_TABLES:
        return
    every = -(-len(references.texts) // MOST_TABLES)
    tables, texts = valid.select(references.examples[::every]), references.texts[::every]
    bleu = Bleu(texts, tokenizers_for(texts)["bleu_tokens" if valid.pretokenized else "bleu"])
    description, weights = read_description(folder), read_weights(folder)

    def written(precision: str, screen: Tensors) -> list[str]:
        engine = RuntimeEngine(description, weights, Hardware("cpu", "cpu", precision, threads), screen)
        return [result.text for result in generate(engine, tables, search_of(description.settings))]

    fitted = _screen_for(model_of(description.settings, description.vocabulary, weights, "cpu"), train)
    screen = {f"screen.{name}": tensor.contiguous() for name, tensor in (fitted._asdict() if fitted else {}).items()}
    exact = written("fp32", {})
    exact_bleu = bleu.score(exact)
    trials: list[Trial] = []
    for precision, screened in PATHS[0 if screen else 1 :]:
        fast = written(precision, {name: tensor.numpy() for name, tensor in screen.items() if screened})
        score, identical = bleu.score(fast), sum(map(str.__eq__, fast, exact)) / len(exact)
        # On a few hundred tables, the texts that differ move BLEU by about that much in either direction.
        passed = (
            exact_bleu - score <= MOST_BLEU_LOST + bleu.standard_error(fast, exact) and identical >= LEAST_IDENTICAL
        )
        trials.append(Trial(precision, screened, len(exact), score, exact_bleu, identical, passed))
        log.info(_describe(trials[-1]))
        if passed:
            break
    write_tensors(folder / FAST, screen if trials[-1].screened else {}, record_of(trials, weights))


def _describe(trial: Trial) -> str:
    return (
        f"Fast path:   {'screened ' * trial.screened}{trial.precision} {'passed' if trial.passed else 'failed'}. On "
        f"{trial.tables} tables, BLEU is {trial.bleu:.2f} against {trial.exact_bleu:.2f}, and {trial.identical:.0%} of "
        "the texts are identical."
    )


@torch.no_grad()
def _screen_for(model: TableToText, train: Corpus) -> Screen | None:
    sample = train.sample(max(int(SCREEN_TOKENS / (train.text_lengths.mean() + 1)), 1))
    states, own = zip(*_states_and_own_words(model, sample), strict=True)
    rows = [row for batch in own for row in batch]
    chosen = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)
    return fit_screen(model.output.weight, model.output.bias, torch.cat(states), chosen)


def _states_and_own_words(model: TableToText, corpus: Corpus) -> Iterator[tuple[Tensor, Tensor]]:
    """What the output layer gets at each token of the texts, and the words of that token's table."""
    batcher = TensorBatcher(corpus, model.vocabulary, model.settings)
    for examples in similar_length_batches(batcher.table_lengths, 32):
        batch = batcher.batch(examples)
        words = batch.tables.layout.pad(batch.tables.words)
        yield model.outputs_for(batch), words.repeat_interleave(batch.texts.layout.lengths, 0)
