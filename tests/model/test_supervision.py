"""Paper 2's losses, each against a value worked out apart from the model's code."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F

from t2t.config.settings import Settings
from t2t.data.corpus import Corpus, Example
from t2t.errors import InputError
from t2t.inference.labels import Viterbi
from t2t.model.crf import CRF
from t2t_kernels import Ragged
from tests.tiny import batch_of, tiny_model

TWO = Corpus.from_examples(
    [Example([("a", ["x", "y"]), ("b", ["z"]), ("a", ["x"])], ["y", "z"]), Example([("c", ["y"]), ("a", ["z"])], ["x"])]
)


def run_lstm(lstm, inputs, state=None):
    stock = torch.nn.LSTM(inputs.shape[1], lstm.hidden_size)
    stock.load_state_dict(lstm.state_dict())
    return stock(inputs, state)


@pytest.mark.parametrize("usual", [True, False], ids=["the usual readings", "the others"])
def test_each_loss_equals_its_equation(usual):
    model = tiny_model(TWO, "hierarchical", min_tables=1, autoencoder_attends=usual, multilabel_per_record=usual)
    model.start_from(TWO)
    batch = batch_of(model, TWO, [0])
    words, targets, fields = model.words(batch.texts.inputs), batch.texts.targets, batch.tables.record_fields
    h, _ = run_lstm(model.encoder.lstm, model.words(batch.tables.words))
    records, table_state = run_lstm(model.encoder.records, h[[1, 2, 3]])
    text, text_state = run_lstm(model.text_encoder, words)

    def g(score, keys, s):
        return (score.key(keys) + score.query(s)).tanh() @ score.v.weight[0]

    def cost(s, context, target):
        return -model.output(model.mix(torch.cat([s, context])).tanh()).softmax(0)[target].log()

    def attend(s):
        gamma, word_scores = g(model.attention.record, records, s).softmax(0), g(model.attention.word, h, s)
        return torch.cat([gamma[r] * part.softmax(0) for r, part in enumerate(word_scores.split([2, 1, 1]))]) @ h

    def attend_to_text(s):
        return g(model.attention.word, text, s).softmax(0) @ text if usual else torch.zeros(20)

    def mlp(module, state):
        return module.output(module.hidden(state).tanh())

    present = mlp(model.multilabel, records[-1]).sigmoid()
    from_table, from_text = (
        zip(run_lstm(model.decoder, words, x)[0], targets, strict=True) for x in (table_state, text_state)
    )
    expected = {
        "text": sum(cost(s, attend(s), target) for s, target in from_table),
        "autoencoder": sum(cost(s, attend_to_text(s), target) for s, target in from_text),
        "distance": (table_state[0] - text_state[0]).square().sum().sqrt(),
        "labelling": sum(
            -mlp(model.labeller, state).softmax(0)[f].log() for state, f in zip(records, fields, strict=True)
        ),
        "multilabel": sum(-(p if field in fields else 1 - p).log() for field, p in enumerate(present))
        / (3 if usual else 1),
    }
    torch.testing.assert_close(model(batch), expected)
    assert model.loss_weights == {
        "text": 1,
        "labelling": 0.3,
        "autoencoder": 0.5,
        "distance": 0.3 / 20,
        "multilabel": 0.5,
    }
    assert model.multilabel.output.bias.tolist() == pytest.approx([math.log(0.2), math.log(5), 0, 0])


def test_under_dual_attention_the_auto_encoder_attends_by_words_alone():
    attention = tiny_model(TWO, autoencoder_weight=0.5, min_tables=1).attention
    states, values = torch.randn(2, 5, 20)
    queries, keys = attention.word_query(states).tanh(), attention.word_key(values).tanh()
    expected = [(queries[text] @ keys[text].T).softmax(1) @ values[text] for text in (slice(0, 3), slice(3, 5))]
    found = attention.attend_to_text(states, values, Ragged.from_lengths([3, 2]))
    torch.testing.assert_close(found, torch.cat(expected))


@pytest.mark.parametrize("fields", ["concatenation", "gating"])
def test_the_labelling_loss_joins_any_way_of_feeding_fields(fields):
    model = tiny_model(TWO, "coarse-to-fine", fields=fields, labelling=True, min_tables=1)
    assert model.loss_weights == {"text": 1, "labelling": 0.3}
    model(batch_of(model, TWO, [0, 1]))["labelling"].backward()
    assert model.tags.field.weight.grad.any()


def test_label_smoothing_is_torchs_in_training_and_off_in_validation():
    model = tiny_model(TWO, label_smoothing=0.2, min_tables=1)
    batch = batch_of(model, TWO, [0, 1])
    logits = model.output(model.outputs_for(batch))
    for is_training, smoothing in ((True, 0.2), (False, 0.0)):
        expected = F.cross_entropy(logits, batch.texts.targets, reduction="sum", label_smoothing=smoothing)
        torch.testing.assert_close(model.train(is_training)(batch)["text"], expected)


def test_the_distances_gradient_is_finite_at_zero():
    model = tiny_model(TWO, "hierarchical", min_tables=1)
    for parameter in model.parameters():
        parameter.data.zero_()
    distance = model(batch_of(model, TWO, [0, 1]))["distance"]
    distance.backward()
    assert distance == 0
    assert model.text_encoder.bias_ih_l0.grad.isfinite().all()


@pytest.mark.parametrize("spread", [0.3, 3.0, 15.0])
def test_the_crf_equals_enumeration(spread):
    torch.manual_seed(0)
    crf, lengths = CRF(4), [3, 1, 0, 5]
    for parameter in crf.parameters():
        parameter.data.normal_(0, spread)
    emissions, labels = 3 * torch.randn(9, 4), torch.randint(4, (9,))

    def score(row, path):
        moves = sum(crf.transitions[a, b] for a, b in itertools.pairwise(path))
        return crf.start[path[0]] + sum(row[r, y] for r, y in enumerate(path)) + moves + crf.end[path[-1]]

    loss, best = 0, []
    for row, gold in zip(emissions.split(lengths), labels.split(lengths), strict=True):
        if len(row):
            paths = list(itertools.product(range(4), repeat=len(row)))
            scores = torch.stack([score(row, path) for path in paths])
            loss, best = loss + scores.logsumexp(0) - score(row, gold), [*best, *paths[scores.argmax()]]
    layout = Ragged.from_lengths(lengths)
    torch.testing.assert_close(crf(emissions, labels, layout), loss)
    viterbi = Viterbi(*(part.detach().numpy() for part in (crf.start, crf.transitions, crf.end)))
    assert [label for row in emissions.split(lengths) if len(row) for label in viterbi.best_path(row.numpy())] == best


def test_the_bidirectional_encoder_equals_nn_lstm(corpus):
    model = tiny_model(corpus, "flat", encoder="bidirectional")
    tables, stock = batch_of(model, corpus, [2]).tables, torch.nn.LSTM(18, 10, bidirectional=True)
    backwards = {f"{name}_reverse": tensor for name, tensor in model.encoder.back.lstm.state_dict().items()}
    stock.load_state_dict(model.encoder.ahead.lstm.state_dict() | backwards)
    states, (h, _) = stock(torch.cat([model.words(tables.words), model.tags(tables)], 1))
    encoding = model.encode(tables).encoding
    torch.testing.assert_close((encoding.states, encoding.last[0][0]), (states, h.flatten()))


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"fields": "labelling"}, "only --encoder two-level"),
        ({"labelling": True}, "only --encoder two-level"),
        ({"label_smoothing": 0.1, "sampled_words": 9}, "needs --sampled-words 0"),
        ({"attention": "coarse-to-fine"}, "only --encoder two-level"),
        ({"labeller": "crf"}, "need --fields labelling"),
        ({"distance_weight": 0.3}, "needs --autoencoder-weight"),
        ({"within_records": False}, "applies only to"),
        ({"encoder": "bidirectional", "hidden_size": 7}, "must be even"),
    ],
)
def test_a_senseless_combination_is_refused_with_the_reason(changes, reason):
    with pytest.raises(InputError, match=reason):
        Settings(**changes)
