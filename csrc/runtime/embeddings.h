// Words, and the tags that say where a word stands in its table. As in t2t/model/embeddings.py.
#pragma once

#include <string_view>
#include <unordered_map>

#include "../ops/cpu/softmax.h"
#include "matrix.h"
#include "tables.h"
#include "weights.h"

namespace t2t {

// Tables have their fields in common, so a batch has few distinct tags, and what depends on a tag is computed once.
struct Tags {
    Matrix distinct;
    Ids places;  // of each token's

    Tags() = default;
    explicit Tags(const Matrix& all) {
        std::unordered_map<std::string_view, int64_t> known;
        Ids firsts;
        for (int64_t token = 0; token < all.rows; ++token) {
            const std::string_view bytes(reinterpret_cast<const char*>(all[token]), all.width * sizeof(float));
            const auto [entry, is_new] = known.try_emplace(bytes, firsts.size());
            if (is_new) firsts.push_back(token);
            places.push_back(entry->second);
        }
        distinct = Matrix::gathered(all.data, all.width, firsts.size(), [&](int64_t at) { return firsts[at]; });
    }

    const float* operator[](int64_t token) const { return distinct[places[token]]; }
};

// z = [field; p+; p-]
class TagEmbedding {
  public:
    TagEmbedding(Weights& weights, const Architecture& model)
        : field_size(model.field_size), position_size(model.position_size) {
        fields = weights.take("tags.field.weight", {model.field_count, field_size});
        if (model.field_names) names = weights.take("tags.names.weight", {model.name_part_count, field_size});
        if (!position_size) return;
        from_start = weights.take("tags.positions.0.weight", {model.position_count, position_size});
        from_end = weights.take("tags.positions.1.weight", {model.position_count, position_size});
    }

    Tags operator()(const Tables& tables) const {
        Matrix tags(tables.tokens.items(), field_size + 2 * position_size);
        std::vector<float> field(field_size);
        for (int64_t record = 0; record < tables.records.items(); ++record) {
            embed_field(tables, record, field.data());
            const Span tokens = tables.record_tokens.span(record);
            for (int64_t token = tokens.begin; token < tokens.end; ++token) {
                float* rest = std::copy(field.begin(), field.end(), tags[token]);
                rest = std::copy_n(from_start + tables.from_start[token] * position_size, position_size, rest);
                std::copy_n(from_end + tables.from_end[token] * position_size, position_size, rest);
            }
        }
        return Tags(tags);
    }

  private:
    void embed_field(const Tables& tables, int64_t record, float* field) const {
        std::fill_n(field, field_size, 0.f);
        if (names) {
            const int64_t count = tables.parts_per_name();
            const int64_t* parts = tables.name_parts.data() + record * count;
            for (int64_t at = 0; at < count; ++at) add_to(field, names + parts[at] * field_size, field_size);
            const int64_t used = count - std::count(parts, parts + count, 0);
            rescale(field, field_size, 1 / std::sqrt(float(std::max<int64_t>(used, 1))));
        }
        add_to(field, fields + tables.record_fields[record] * field_size, field_size);
    }

    const int64_t field_size, position_size;
    const float *fields, *names = nullptr, *from_start = nullptr, *from_end = nullptr;
};

// Each token's share of an LSTM's gates, wherever it lies.
struct GateRows {
    std::vector<const float*> rows;
    Matrix computed;  // which some of them point into

    GateRows() = default;

    explicit GateRows(Matrix all) : rows(all.rows), computed(std::move(all)) {
        for (int64_t row = 0; row < computed.rows; ++row) rows[row] = computed[row];
    }

    GateRows(Matrix distinct, const Ids& places) : computed(std::move(distinct)) {
        for (int64_t place : places) rows.push_back(computed[place]);
    }

    const float* operator[](int64_t token) const { return rows.empty() ? nullptr : rows[token]; }
};

// An LSTM's input product with each word. A vocabulary starts with its commonest words, and theirs are looked up.
class WordGates {
  public:
    // `channel_at` gives the input layer, whose first `word_size` inputs are the word's.
    WordGates(const Weights& weights, const Architecture& model, const float* embeddings, int64_t gates,
              const std::function<Channel(int64_t)>& channel_at)
        : embeddings(embeddings), layer(weights.pack(gates, model.word_size, channel_at)) {
        constexpr int64_t MOST_STORED_FLOATS = 1 << 20;
        const int64_t count = std::min(model.word_count, MOST_STORED_FLOATS / gates);
        const Matrix common = Matrix::gathered(embeddings, model.word_size, count, [](int64_t word) { return word; });
        stored = linear({1}, PackedLayer(gates, model.word_size, Precision::FLOAT32, channel_at), common);
    }

    GateRows operator()(Sweep sweep, const Ids& words) const {
        Ids rare;
        std::copy_if(words.begin(), words.end(), std::back_inserter(rare),
                     [&](int64_t word) { return word >= stored.rows; });
        std::sort(rare.begin(), rare.end());
        rare.erase(std::unique(rare.begin(), rare.end()), rare.end());
        const Matrix inputs =
            Matrix::gathered(embeddings, layer.depth, rare.size(), [&](int64_t at) { return rare[at]; });
        GateRows gates;
        gates.computed = linear(sweep, layer, inputs);
        gates.rows.reserve(words.size());
        for (int64_t word : words) {
            const int64_t place = std::lower_bound(rare.begin(), rare.end(), word) - rare.begin();
            gates.rows.push_back(word < stored.rows ? stored[word] : gates.computed[place]);
        }
        return gates;
    }

  private:
    const float* embeddings;
    PackedLayer layer;
    Matrix stored;
};

}  // namespace t2t
