"""google-t5/t5-small in transformers, fine-tuned on the linearised table."""

from pathlib import Path

import torch
from ctranslate2.converters import TransformersConverter
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, T5ForConditionalGeneration

from bench.peers.learning import Learner, Pair, serve
from bench.peers.protocol import BEAM, MAX_TOKENS, Writer, in_sorted_batches

NAME, MAX_SOURCE = "google-t5/t5-small", 256


def padded(rows: list[list[int]], value: int = 0) -> torch.Tensor:
    return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=value)


def learner(examples: list[list[str]]) -> Learner:
    tokenizer, model = AutoTokenizer.from_pretrained(NAME), T5ForConditionalGeneration.from_pretrained(NAME)
    sources, texts = (
        tokenizer(list(side), truncation=True, max_length=MAX_SOURCE).input_ids for side in zip(*examples, strict=True)
    )

    def loss(batch: list[Pair]) -> torch.Tensor:
        inputs, labels = padded([source for source, _ in batch]), padded([text for _, text in batch], -100)
        return model(input_ids=inputs, attention_mask=inputs != 0, labels=labels, use_cache=False).loss

    def save(folder: Path) -> None:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        TransformersConverter(str(folder)).convert(str(folder / "int8"), quantization="int8", force=True)

    return Learner(model, list(zip(sources, texts, strict=True)), loss, save, batch_size=8, learning_rate=1e-3)


def writer(folder: Path) -> Writer:
    tokenizer, model = AutoTokenizer.from_pretrained(folder), T5ForConditionalGeneration.from_pretrained(folder)

    def search(batch: list[list[int]]) -> list[str]:
        inputs = padded(batch)
        found = model.generate(
            inputs, attention_mask=inputs != 0, num_beams=BEAM, max_new_tokens=MAX_TOKENS, early_stopping=True
        )
        return tokenizer.batch_decode(found, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def write(sources: list[str]) -> list[str]:
        return in_sorted_batches(tokenizer(sources, truncation=True, max_length=MAX_SOURCE).input_ids, 16, search)

    return Writer(write, folder / "model.safetensors")


if __name__ == "__main__":
    serve(writer, learner)
