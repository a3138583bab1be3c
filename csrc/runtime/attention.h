// The decoder's attentions. As in t2t/model/attention.py, each computes its keys once per table.
#pragma once

#include <numeric>
#include <utility>

#include "../ops/cpu/additive_scores.h"
#include "../ops/cpu/coarse_to_fine.h"
#include "../ops/cpu/dual_attention.h"
#include "byte_matrix.h"
#include "encoder.h"

namespace t2t {

struct Keys {
    Matrix words, records;
    Matrix values;
    std::optional<ByteMatrix> word_bytes, value_bytes;  // in place of `words` and `values`
};

// Attentions by name, each over one table's tokens.
using HeatMaps = std::vector<std::pair<std::string, std::vector<float>>>;

class Attention {
  public:
    virtual ~Attention() = default;

    // `values` has a row for each token. Keys `for_search` may be ones that are quicker to read, and that `maps` cannot
    // take.
    virtual Keys keys_of(int threads, const Tables& tables, const Encoding& encoding, const Tags& tags, Matrix values,
                         bool for_search) const = 0;

    // The context of each of the states, which `text` assigns to tables. Its weights are [states, steps].
    virtual Matrix attend(Sweep sweep, const Tables& tables, const Keys& keys, Ragged text, const Matrix& states,
                          float* weights) const = 0;

    // For display: the attentions of one state over one table. The model uses the last.
    virtual HeatMaps maps(const Tables& table, const Keys& keys, const Matrix& state) const = 0;
};

inline std::vector<float> softmax_of(std::vector<float> scores) {
    softmax(scores.data(), scores.size());
    return scores;
}

// Paper 1's word attention, or its dual attention. The field's query and key stand beside the word's, so that one
// product gives the sum of both scores.
class ProductAttention : public Attention {
  public:
    ProductAttention(Weights& weights, const Architecture& model)
        : size(model.hidden_size),
          scale(model.attention_scale),
          query(pack_queries(weights, model)),
          word_key(weights.take_packed("attention.word_key", size, size)) {
        if (model.attention == AttentionKind::DUAL)
            field_key = weights.take_packed("attention.field_key", size, model.tag_size());
    }

    Keys keys_of(int threads, const Tables& tables, const Encoding& encoding, const Tags& tags, Matrix values,
                 bool for_search) const override {
        constexpr int64_t NARROWEST = 256;  // a smaller model's keys stay in the cache as they are
        const int64_t tokens = encoding.states.rows;
        Keys keys;
        if (for_search && query.is_int8() && size >= NARROWEST) {
            const ByteMatrix& bytes = keys.word_bytes.emplace(tokens, query.outputs, tables.count());
            write_keys(threads, encoding, tags, [&](int64_t at, Vec x, int64_t count) { bytes.set(at, x, count); });
            keys.value_bytes.emplace(threads, values, tables.tokens);
        } else {
            float* floats = (keys.words = Matrix(tokens, query.outputs)).data;
            write_keys(threads, encoding, tags,
                       [&](int64_t at, Vec x, int64_t count) { store(floats + at, x, count); });
            keys.values = std::move(values);
        }
        return keys;
    }

    Matrix attend(Sweep sweep, const Tables& tables, const Keys& keys, Ragged text, const Matrix& states,
                  float* weights) const override {
        const Matrix queries = linear_tanh(sweep, query, states);
        Matrix context(states.rows, size);
        if (keys.word_bytes) {
            const int parts = tables.count() == 1 && states.rows > 1 ? sweep.threads : 1;  // of each table's rows
            parallel_for(sweep.threads, tables.count() * parts, [&](int64_t item, Worker) {
                const int64_t table = item / parts, first = text.offsets[table];
                const Span tokens = tables.tokens.span(table);
                const Span part = Worker{int(item % parts), parts}.share(text.length(table));
                const Span rows{first + part.begin, first + part.end};
                const Rows<float> gamma{weights + rows.begin * tables.tokens.steps, rows.size(), tables.tokens.steps};
                const Rows<float> own = context.slice(rows);
                std::fill_n(gamma.data, gamma.count * gamma.width, 0.f);
                add_dot_products(queries.slice(rows), keys.word_bytes->slice(tokens),
                                 scale * keys.word_bytes->step(table), gamma);
                for (int64_t row = 0; row < gamma.count; ++row) softmax(gamma[row], tokens.size());
                mix(as_is(gamma), keys.value_bytes->slice(tokens), own);
                rescale(own.data, own.count * size, keys.value_bytes->step(table));
            });
            return context;
        }
        dual_attention_forward(sweep.threads, text, tables.tokens, queries.width, /*field_width=*/0, size, scale,
                               queries.data, keys.words.data, nullptr, nullptr, keys.values.data, context.data,
                               weights);
        return context;
    }

    HeatMaps maps(const Tables&, const Keys& keys, const Matrix& state) const override {
        const Matrix queries = linear_tanh({1}, query, state);
        const auto attention_by = [&](Span part) {
            std::vector<float> scores(keys.words.rows);
            for (int64_t token = 0; token < keys.words.rows; ++token)
                scores[token] = scale * dot(queries[0] + part.begin, keys.words[token] + part.begin, part.size());
            return softmax_of(scores);
        };
        if (!field_key) return {{"word", attention_by({0, size})}};
        return {{"word", attention_by({0, size})},
                {"field", attention_by({size, 2 * size})},
                {"dual", attention_by({0, 2 * size})}};
    }

  private:
    // Calls write(offset, vector, count) for all of [tokens, word key and field key].
    template <class Write>
    void write_keys(int threads, const Encoding& encoding, const Tags& tags, Write write) const {
        const auto state_of = [&](int64_t token) { return encoding.states[token]; };
        packed_product(threads, word_key, encoding.states.rows, state_of, false,
                       [&](Worker, int64_t token, int64_t panel, PanelRow& sums) {
                           for (int64_t v = 0, unit = panel * PANEL; v < 4 && unit < size; ++v, unit += LANES)
                               write(token * query.outputs + unit, squashed(word_key, sums[v]), size - unit);
                       });
        if (!field_key) return;
        const Matrix fields = linear_tanh({threads}, *field_key, tags.distinct);
        in_shares(threads, [&](Worker worker) {
            for (Span mine = worker.share(encoding.states.rows); mine.size(); ++mine.begin)
                for (int64_t unit = 0; unit < size; unit += LANES)
                    write(mine.begin * query.outputs + size + unit,
                          load(fields[tags.places[mine.begin]] + unit, size - unit), size - unit);
        });
    }

    static PackedLayer pack_queries(Weights& weights, const Architecture& model) {
        const int64_t size = model.hidden_size;
        std::vector<Dense> parts{weights.take_dense("attention.word_query", size, size)};
        if (model.attention == AttentionKind::DUAL)
            parts.push_back(weights.take_dense("attention.field_query", size, size));
        return weights.pack(parts.size() * size, size,
                            [&](int64_t index) { return parts[index / size].channel(index % size); });
    }

    const int64_t size;
    const float scale;
    PackedLayer query, word_key;
    std::optional<PackedLayer> field_key;
};

// g(k, s) = v · tanh(W k + U s)
struct AdditiveScore {
    PackedLayer key, query;
    const float* vector;

    AdditiveScore(Weights& weights, const std::string& name, int64_t size)
        : key(weights.take_packed(name + ".key", size, size)),
          query(weights.take_packed(name + ".query", size, size)),
          vector(weights.take(name + ".v.weight", {1, size})) {}

    Matrix operator()(Sweep sweep, Ragged text, const Matrix& states, Ragged layout, const Matrix& keys) const {
        const Matrix queries = linear(sweep, query, states);
        Matrix scores(states.rows, layout.steps);
        additive_scores_forward(sweep.threads, text, layout, keys.width, queries.data, keys.data, vector, scores.data);
        return scores;
    }
};

// Paper 2's attention: α_i = β_i γ_r(i) from coarse to fine, or β alone.
class AdditiveAttention : public Attention {
  public:
    AdditiveAttention(Weights& weights, const Architecture& model)
        : within_records(model.within_records), word(weights, "attention.word", model.hidden_size) {
        if (model.attention == AttentionKind::COARSE_TO_FINE)
            record.emplace(weights, "attention.record", model.hidden_size);
    }

    Keys keys_of(int threads, const Tables&, const Encoding& encoding, const Tags&, Matrix values,
                 bool) const override {
        Keys keys{linear({threads}, word.key, encoding.states), {}, std::move(values)};
        if (record) keys.records = linear({threads}, record->key, encoding.record_states);
        return keys;
    }

    Matrix attend(Sweep sweep, const Tables& tables, const Keys& keys, Ragged text, const Matrix& states,
                  float* weights) const override {
        const Matrix word_scores = word(sweep, text, states, tables.tokens, keys.words);
        Matrix context(states.rows, states.width);
        const auto multiply = [&](const Layout& records, const Layout& record_tokens, const Matrix& record_scores) {
            coarse_to_fine_forward(sweep.threads, text, tables.tokens, records, record_tokens, states.width,
                                   within_records, word_scores.data, record_scores.data, keys.values.data, context.data,
                                   weights);
        };
        if (record)
            multiply(tables.records, tables.record_tokens,
                     (*record)(sweep, text, states, tables.records, keys.records));
        else  // a table is one record
            multiply(one_each(tables.count()), tables.tokens, Matrix::zeros(states.rows, 1));
        return context;
    }

    HeatMaps maps(const Tables& table, const Keys& keys, const Matrix& state) const override {
        const Layout text = one_each(1);
        const Matrix word_scores = word({1}, text, state, table.tokens, keys.words);
        std::vector<float> beta(word_scores[0], word_scores[1]);
        if (!record) return {{"word", softmax_of(beta)}};

        const Matrix record_scores = (*record)({1}, text, state, table.records, keys.records);
        const Records records(table.records, table.record_tokens, 0);
        records.normalise(beta.data(), record_scores[0], within_records);
        std::vector<float> gamma;
        for (int64_t index = 0; index < records.count; ++index)
            gamma.insert(gamma.end(), records.size(index), record_scores[0][index]);
        std::vector<float> alpha(beta.size());
        std::transform(beta.begin(), beta.end(), gamma.begin(), alpha.begin(), std::multiplies());
        return {{"word", beta}, {"record", gamma}, {"product", alpha}};
    }

  private:
    static Layout one_each(int64_t rows) {
        Ids offsets(rows + 1);
        std::iota(offsets.begin(), offsets.end(), 0);
        return Layout(std::move(offsets));
    }

    const bool within_records;
    AdditiveScore word;
    std::optional<AdditiveScore> record;
};

inline std::unique_ptr<Attention> load_attention(Weights& weights, const Architecture& model) {
    if (model.attention == AttentionKind::WORD || model.attention == AttentionKind::DUAL)
        return std::make_unique<ProductAttention>(weights, model);
    return std::make_unique<AdditiveAttention>(weights, model);
}

}  // namespace t2t
