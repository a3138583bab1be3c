"""JoeyNMT's attention LSTM on the linearised table. It cannot copy, so subwords let it spell rare values."""

import io
from pathlib import Path
from types import SimpleNamespace

import sentencepiece
import torch
from joeynmt.batch import Batch
from joeynmt.model import Model, build_model
from joeynmt.search import search
from joeynmt.vocabulary import Vocabulary
from torch.nn.utils.rnn import pad_sequence

from bench.peers.learning import Learner, Pair, serve
from bench.peers.protocol import BEAM, MAX_TOKENS, Writer, in_sorted_batches

UNKNOWN, PAD, START, END = range(4)
SYMBOLS = {"unk": "<unk>", "pad": "<pad>", "bos": "<s>", "eos": "</s>"}
MAX_SOURCE, SUBWORDS, HIDDEN, WORD = 256, 2000, 128, 64


def model_of(pieces: sentencepiece.SentencePieceProcessor, dropout: float = 0.0, gain: float = 1.0) -> Model:
    special = SimpleNamespace(sep_token=None, lang_tags=[])
    for index, (name, symbol) in enumerate(SYMBOLS.items()):
        vars(special).update({f"{name}_token": symbol, f"{name}_id": index})
    vocabulary = Vocabulary(pieces.id_to_piece(list(range(len(SYMBOLS), len(pieces)))), special)
    layer = {"type": "recurrent", "rnn_type": "lstm", "num_layers": 1, "hidden_size": HIDDEN}
    layer["embeddings"] = {"embedding_dim": WORD, "dropout": dropout}
    config = {
        "tied_embeddings": True,
        "init_gain": gain,
        "embed_initializer": "normal",
        "embed_init_weight": 0.5,
        "encoder": layer | {"bidirectional": True},
        "decoder": layer | {"attention": "luong", "init_hidden": "bridge", "hidden_dropout": dropout},
    }
    return build_model(config, vocabulary, vocabulary)


def batch_of(sources: list[list[int]], texts: list[list[int]] | None = None) -> Batch:
    """The sources must come longest first."""

    def padded(rows: list[list[int]]) -> torch.Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], batch_first=True, padding_value=PAD)

    lengths, indices = torch.tensor(list(map(len, sources))), torch.arange(len(sources))
    targets = padded(texts) if texts else None
    return Batch(padded(sources), lengths, None, targets, None, indices, torch.device("cpu"), PAD, END, bool(texts))


def encode(pieces: sentencepiece.SentencePieceProcessor, sources: list[str]) -> list[list[int]]:
    return [[*ids[:MAX_SOURCE], END] for ids in pieces.encode(sources)]


def learner(examples: list[list[str]]) -> Learner:
    proto, small = io.BytesIO(), len(examples) < 5000
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(line for example in examples for line in example),
        model_writer=proto,
        model_type="bpe",
        vocab_size=SUBWORDS,
        hard_vocab_limit=False,  # a hundred rows have fewer
        character_coverage=1.0,
        minloglevel=2,
        **{f"{name}_id": index for index, name in enumerate(SYMBOLS)},
    )
    pieces = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue())
    # A gain of 3 takes E2E's loss after 300 steps from 4.3 to 2.4, but diverges on the WikiBio sample.
    model = model_of(pieces, dropout=0.4 if small else 0.1, gain=1 if small else 3)
    model.loss_function = "crossentropy", 0.0
    sources, texts = (list(side) for side in zip(*examples, strict=True))
    pairs = list(zip(encode(pieces, sources), pieces.encode(texts, add_bos=True, add_eos=True), strict=True))

    def loss(pairs: list[Pair]) -> torch.Tensor:
        batch = batch_of(*map(list, zip(*sorted(pairs, key=lambda pair: -len(pair[0])), strict=True)))
        return model(return_type="loss", **vars(batch))[0] / batch.ntokens

    def save(folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        torch.save(model.state_dict(), folder / "weights.pt")
        (folder / "pieces.model").write_bytes(proto.getvalue())

    return Learner(model, pairs, loss, save, batch_size=16 if small else 32, learning_rate=4e-3)


def writer(folder: Path) -> Writer:
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "pieces.model"))
    model = model_of(pieces).eval()
    model.load_state_dict(torch.load(folder / "weights.pt"))

    def run(sources: list[list[int]]) -> list[str]:
        found, _, _ = search(model, batch_of(sources), MAX_TOKENS, BEAM, beam_alpha=1.0, generate_unk=False)
        return pieces.decode([ids[: [*ids, END].index(END)] for ids in found.tolist()])

    return Writer(lambda sources: in_sorted_batches(encode(pieces, sources), 64, run), folder / "weights.pt")


if __name__ == "__main__":
    serve(writer, learner)
