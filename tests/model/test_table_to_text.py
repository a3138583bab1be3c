import torch

from t2t_kernels import Ragged
from tests.tiny import batch_of, each_variant, gradients, tiny_model


@each_variant
def test_fused_losses_and_gradients_equal_the_references(corpus, variant):
    fused, reference = (tiny_model(corpus, backend=backend, **variant).eval() for backend in ("cpu", "reference"))
    batch = batch_of(fused, corpus)
    torch.testing.assert_close(gradients(fused, batch), gradients(reference, batch), rtol=1e-4, atol=1e-5)


@each_variant
def test_a_batchs_loss_is_the_sum_of_its_examples(corpus, variant):
    model = tiny_model(corpus, **variant).eval()
    alone = [model(batch_of(model, corpus, [example])) for example in range(4)]
    expected = {name: sum(losses[name] for losses in alone) for name in alone[0]}
    torch.testing.assert_close(model(batch_of(model, corpus, range(4))), expected)


def test_the_loss_follows_paper_1_token_by_token(corpus):
    model = tiny_model(corpus, backend="reference").double()
    batch, attention = batch_of(model, corpus, [3]), model.attention

    def step(lstm, word, h, c, z=None):
        gates = lstm.weight_ih_l0 @ model.words.weight[word] + lstm.weight_hh_l0 @ h + lstm.bias_ih_l0 + lstm.bias_hh_l0
        i, f, g, o = gates.chunk(4)
        c = f.sigmoid() * c + i.sigmoid() * g.tanh()
        if z is not None:
            gate, value = lstm.field_gate(z).chunk(2)
            c = c + gate.sigmoid() * value.tanh()
        return o.sigmoid() * c.tanh(), c

    h = c = torch.zeros(20).double()
    tags, states, loss = model.tags(batch.tables), [], 0
    for word, z in zip(batch.tables.words, tags, strict=True):
        h, c = step(model.encoder.lstm, word, h, c, z)
        states.append(h)
    states = torch.stack(states)
    for word, target in zip(batch.texts.inputs, batch.texts.targets, strict=True):
        h, c = step(model.decoder, word, h, c)
        alpha = (attention.word_key(states).tanh() @ attention.word_query(h).tanh()).softmax(0)
        beta = (attention.field_key(tags).tanh() @ attention.field_query(h).tanh()).softmax(0)
        context = alpha * beta / (alpha * beta).sum() @ states
        loss -= model.output(model.mix(torch.cat([h, context])).tanh()).softmax(0)[target].log()
    torch.testing.assert_close(model(batch)["text"], loss)


def test_a_compiled_model_gives_the_same_gradients(corpus):
    model = tiny_model(corpus)
    batch = batch_of(model, corpus)
    expected = gradients(model, batch)
    model.compile(fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(gradients(model, batch), expected)


@each_variant
def test_the_last_heat_map_is_the_attention_in_use(corpus, variant):
    model = tiny_model(corpus, **variant).eval()
    memory, states = model.encode(batch_of(model, corpus, [1]).tables), torch.randn(3, 20)
    *_, shown = model.attention.maps(states, memory.keys).values()
    torch.testing.assert_close(shown, model.read(states, Ragged.from_lengths([3]), memory)[1])


def test_the_output_bias_starts_at_the_words_frequencies(corpus):
    model = tiny_model(corpus)
    model.start_from(corpus)
    targets = batch_of(model, corpus, range(len(corpus))).texts.targets
    shares = targets.bincount(minlength=model.vocabulary.word_count) / len(targets)
    torch.testing.assert_close(model.output.bias.softmax(0), shares, rtol=0.02, atol=1e-3)
