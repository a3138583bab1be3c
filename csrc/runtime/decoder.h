// The decoder's step, which is TableToText._next_words on packed weights.
#pragma once

#include "attention.h"
#include "copying.h"
#include "exchange.h"
#include "output.h"

namespace t2t {

struct DecoderWeights {
    WordGates from_words;
    std::optional<PackedLayer> from_tags;
    PackedLayer recurrent;
    std::unique_ptr<Attention> attention;
    PackedLayer mix_state, mix_context;  // Wt [s; a] = mix_state s + mix_context a
    Output output;
    std::optional<Dense> copy_gate;

    static DecoderWeights load(Weights& weights, const Architecture& model, const float* embeddings) {
        const int64_t size = model.hidden_size;
        const LstmWeights lstm(weights, "decoder", model.word_size + (model.copying ? model.tag_size() : 0), size);
        const Dense mix = weights.take_dense("mix", size, 2 * size);
        return {
            lstm.pack_words(weights, model, embeddings),
            lstm.pack_tags(weights, model.word_size),
            lstm.pack_recurrent(weights),
            load_attention(weights, model),
            weights.pack(size, size, [&](int64_t unit) { return mix.channel(unit); }),
            weights.pack(size, size, [&](int64_t unit) { return Channel{mix.channel(unit).weights + size}; }),
            Output(weights, model),
            model.copying ? std::optional(weights.take_dense("copier.gate", 1, size)) : std::nullopt,
        };
    }

    // What every step reads.
    int64_t bytes() const { return recurrent.bytes() + output.bytes() + 3 * mix_state.bytes(); }
};

// For one batch of tables. All of a table's hypotheses share its keys.
class Decoder {
  public:
    Decoder(int threads, const DecoderWeights& weights, const Tables& tables, const Tags& tags, Encoding encoding,
            bool for_search)
        : sweep{threads}, weights(weights), tables(tables) {
        // A context is a sum of states, so they can go through Wt once, and not at every step.
        Matrix values = linear(sweep, weights.mix_context, encoding.states);
        keys = weights.attention->keys_of(threads, tables, encoding, tags, std::move(values), for_search);
        state = std::move(encoding.last);
        if (weights.copy_gate)
            copying.emplace(threads, *weights.copy_gate, *weights.from_tags, weights.output.exact, tables, tags);
    }

    // `scores` are as BeamSearch gives them.
    void step(int64_t rows, int64_t beam, const Request& request, const float* scores, const Reply& reply) {
        const Ragged text{request.offsets, tables.count(), beam, rows};
        advance(rows, request);
        const Matrix context = weights.attention->attend(sweep, tables, keys, text, state.hidden, reply.attention);
        const Matrix outputs = mix(context);
        const Scratch normalisers(rows);
        weights.output.best_words(sweep.threads, tables, {request.tables, scores}, outputs,
                                  {beam, request.banned, reply.scores, reply.words, normalisers});
        if (copying) copying->mix(sweep.threads, text, outputs, normalisers, reply);
        sweep.backwards = !sweep.backwards;
    }

    // s_t = LSTM([the previous word; the mean tag of the tokens that equal it], s_{t-1})
    void advance(int64_t count, const Request& request) {
        Ids words(request.previous, request.previous + count);
        std::replace_if(
            words.begin(), words.end(), [&](int64_t id) { return id >= weights.output.exact.outputs; }, UNKNOWN);
        const GateRows gates = weights.from_words(sweep, words);
        State next{Matrix(count, state.hidden.width), Matrix(count, state.hidden.width)};
        std::vector<StepRow> rows(count);
        for (int64_t row = 0; row < count; ++row) {
            StepRow& at = rows[row];
            at.gates = gates[row];
            if (copying) at.tag_gates = copying->gates_of(request.tables[row], request.previous[row]);
            at.hidden = state.hidden[request.parents[row]];
            at.cell = state.cell[request.parents[row]];
            at.new_hidden = next.hidden[row];
            at.new_cell = next.cell[row];
        }
        std::sort(rows.begin(), rows.end(), [](const StepRow& a, const StepRow& b) { return a.hidden < b.hidden; });
        lstm_step(sweep, weights.recurrent, rows);
        state = std::move(next);
    }

    // Of the one row of a batch of one table.
    HeatMaps maps() const { return weights.attention->maps(tables, keys, state.hidden); }

  private:
    // tanh(Wt [s; a])
    Matrix mix(const Matrix& context) const {
        Matrix outputs(context.rows, context.width);
        const auto state_of = [&](int64_t row) { return state.hidden[row]; };
        const auto finish = [&](Vec x, int64_t at, int64_t count) {
            return squashed(weights.mix_state, x + load(context.data + at, count));
        };
        packed_rows(sweep.threads, weights.mix_state, context.rows, state_of, sweep.backwards, outputs.data, finish);
        return outputs;
    }

    Sweep sweep;
    const DecoderWeights& weights;
    const Tables& tables;
    Keys keys;
    State state;
    std::optional<Copying> copying;
};

}  // namespace t2t
