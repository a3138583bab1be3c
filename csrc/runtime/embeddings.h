// The tags that say where a word stands in its table. As in t2t/model/embeddings.py.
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

}  // namespace t2t
