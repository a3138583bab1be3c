"""The fine-tuned t5-small of t5.py, run by CTranslate2 in int8."""

from pathlib import Path

import ctranslate2
import torch
from tokenizers import Tokenizer

from bench.peers.learning import serve
from bench.peers.protocol import BEAM, MAX_TOKENS, Writer

MAX_SOURCE = 256


def writer(folder: Path) -> Writer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(MAX_SOURCE)
    # One batch on each core is CTranslate2's fastest way through a file.
    translator = ctranslate2.Translator(
        str(folder / "int8"), compute_type="int8", inter_threads=torch.get_num_threads(), intra_threads=1
    )

    def write(sources: list[str]) -> list[str]:
        tokens = [encoding.tokens for encoding in tokenizer.encode_batch(sources)]
        found = translator.translate_batch(tokens, beam_size=BEAM, max_batch_size=32, max_decoding_length=MAX_TOKENS)
        return tokenizer.decode_batch([list(map(tokenizer.token_to_id, result.hypotheses[0])) for result in found])

    return Writer(write, folder / "int8" / "model.bin")


if __name__ == "__main__":
    serve(writer)
