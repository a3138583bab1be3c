// An LSTM's input product with each word, which is computed when the word is first met, and then kept.
#pragma once

#include <atomic>
#include <numeric>

#include "matrix.h"
#include "tables.h"
#include "weights.h"

namespace t2t {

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

// A product has the same bits whenever it is computed, so no text depends on which words came before it. Nothing that
// is kept ever changes, so threads share it without a lock, and so does a forked child.
class WordGates {
  public:
    // `channel_at` gives the input layer, whose first `word_size` inputs are the word's.
    WordGates(const Weights& weights, const Architecture& model, const float* embeddings, int64_t gates,
              const std::function<Channel(int64_t)>& channel_at)
        : embeddings(embeddings),
          layer(weights.pack(gates, model.word_size, channel_at)),
          stride(gates + LINE_FLOATS),  // or one panel's gates of all the words would share a few cache sets
          room(std::min(model.word_count, MOST_KEPT_FLOATS / stride)),
          store(Scratch<>::in_huge_pages(room * stride)),
          used(std::make_unique<std::atomic<int64_t>>(0)),
          kept(model.word_count) {
        // A vocabulary starts with its commonest words. Most tokens are among them, so theirs are in float32.
        Ids common(std::min(room, MOST_EXACT_FLOATS / gates));
        std::iota(common.begin(), common.end(), 0);
        compute({1}, PackedLayer(gates, model.word_size, Precision::FLOAT32, channel_at), common);
    }

    GateRows operator()(Sweep sweep, const Ids& words) const {
        std::vector<const float*> rows;
        Ids unmet;
        for (int64_t word : words)
            if (!rows.emplace_back(kept[word].load(std::memory_order_acquire))) unmet.push_back(word);
        std::sort(unmet.begin(), unmet.end());
        unmet.erase(std::unique(unmet.begin(), unmet.end()), unmet.end());
        GateRows gates = compute(sweep, layer, unmet);
        for (size_t at = 0; at < words.size(); ++at)
            if (!rows[at]) rows[at] = gates[std::lower_bound(unmet.begin(), unmet.end(), words[at]) - unmet.begin()];
        gates.rows = std::move(rows);
        return gates;
    }

  private:
    static constexpr int64_t MOST_KEPT_FLOATS = 6 << 20, MOST_EXACT_FLOATS = 1 << 20;

    // Keeps as many as there is still room for.
    GateRows compute(Sweep sweep, const PackedLayer& packed, const Ids& words) const {
        const int64_t count = words.size();
        const int64_t first = used->fetch_add(count, std::memory_order_relaxed);
        const int64_t keeping = std::clamp<int64_t>(room - first, 0, count);
        GateRows gates;
        gates.computed = Matrix(count - keeping, stride);
        const auto target = [&](int64_t at) {
            return at < keeping ? store + (first + at) * stride : gates.computed[at - keeping];
        };
        const auto embedding = [&](int64_t at) { return embeddings + words[at] * packed.depth; };
        packed_product(sweep.threads, packed, count, embedding, sweep.backwards,
                       [&](Worker, int64_t at, int64_t panel, PanelRow& values) {
                           std::memcpy(target(at) + panel * PANEL, values, sizeof values);
                       });
        for (int64_t at = 0; at < count; ++at) gates.rows.push_back(target(at));
        for (int64_t at = 0; at < keeping; ++at) kept[words[at]].store(target(at), std::memory_order_release);
        return gates;
    }

    const float* embeddings;
    PackedLayer layer;
    int64_t stride, room;
    Scratch<> store;  // [room, stride], whose pages cost nothing until they are written
    std::unique_ptr<std::atomic<int64_t>> used;
    mutable std::vector<std::atomic<const float*>> kept;  // for each word, its row of the store, or null
};

}  // namespace t2t
