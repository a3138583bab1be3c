// The output layer, which is screened if the weights come with a screen.
#pragma once

#include <optional>

#include "../ops/cpu/screened_top_k.h"
#include "matrix.h"
#include "tables.h"
#include "weights.h"

namespace t2t {

class Output {
  public:
    Output(Weights& weights, const Architecture& model)
        : exact(weights.take_dense("output", model.word_count, model.hidden_size)) {
        const Shape shape = weights.shape_of("screen.preview");
        if (shape.empty()) {
            whole = weights.pack(exact);
            return;
        }
        const int64_t tail = shape.front(), rank = shape.back();
        if (tail < 1 || tail >= exact.outputs || rank < 1) throw std::invalid_argument("the screen is another model's");
        Screen screen;
        screen.projection = {weights.take("screen.projection", {rank, exact.depth}),
                             weights.take("screen.projection_bias", {rank}), rank, exact.depth};
        screen.preview = {weights.take("screen.preview", {tail, rank}), weights.take("screen.preview_bias", {tail}),
                          tail, rank};
        screen.margins = weights.take("screen.margins", {tail});
        screened.emplace(exact, screen, weights.precision);
    }

    // What every step reads.
    int64_t bytes() const { return whole ? whole->bytes() : screened->bytes(); }

    // A beam's id is its table.
    void best_words(int threads, const Tables& tables, Beams beams, const Matrix& hidden,
                    const BestWords& wanted) const {
        if (whole) return t2t::best_words(threads, exact, *whole, hidden.rows, hidden.data, wanted);
        const auto own_words = [&](int64_t row) {
            const Span tokens = tables.tokens.span(beams.ids[row]);
            return std::pair(tables.words.data() + tokens.begin, tables.words.data() + tokens.end);
        };
        screened->best_words(threads, hidden.rows, hidden.data, own_words, beams, wanted);
    }

    const Dense exact;

  private:
    std::optional<PackedLayer> whole;
    std::optional<ScreenedLayer> screened;
};

}  // namespace t2t
