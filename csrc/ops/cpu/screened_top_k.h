// The output layer for decoding, without scoring most of the vocabulary.
//
// The commonest words, the head, are scored as usual, and their k-th best logit is a floor. The others get a preview of
// low rank (Shim et al., "SVD-softmax", 2017). Those whose preview comes within its margin of the floor, and the row's
// own words, are scored exactly. The previews of the rest stand in for them in the softmax's denominator.
#pragma once

#include "linear_top_k.h"
#include "rough.h"

namespace t2t {

// As kernels/t2t_kernels/screened_top_k/reference.py describes it.
struct Screen {
    Dense projection, preview;
    const float* margins;
};

class ScreenedLayer {
  public:
    // It keeps pointers into `exact`.
    ScreenedLayer(const Dense& exact, const Screen& screen, Precision precision)
        : exact(exact),
          head({exact.weight, exact.bias, exact.outputs - screen.preview.outputs, exact.depth}, precision),
          projection(screen.projection, precision),
          ceilings(screen.preview.outputs, screen.preview.depth, precision,
                   [&](int64_t word) {
                       const Channel preview = screen.preview.channel(word);
                       return Channel{preview.weights, preview.bias + screen.margins[word]};
                   }),
          margins(screen.margins, screen.margins + ceilings.outputs) {
        margins.resize(ceilings.panel_count() * PANEL);
    }

    // own_words(row) gives a row's ids as a pair of pointers. They may lie outside the vocabulary.
    template <class OwnWords>
    void best_words(int threads, int64_t rows, const float* hidden, OwnWords own_words, const BestWords& wanted,
                    bool backwards) const {
        const Summaries summaries(threads, exact, head, rows, hidden, wanted, false);
        const int64_t panels = ceilings.panel_count();
        std::vector<uint64_t> picks(panels * rows);  // a bit for each word of a panel
        std::vector<float> floors(rows);
        for (int64_t row = 0; row < rows; ++row) {
            floors[row] = std::max(summaries[row].best[wanted.k - 1].score, LOWEST);
            for (auto [id, end] = own_words(row); id < end; ++id)
                if (*id >= head.outputs && *id < exact.outputs)
                    picks[(*id - head.outputs) / PANEL * rows + row] |= uint64_t{1} << (*id - head.outputs) % PANEL;
        }

        const Scratch projected(rows * projection.outputs);
        packed_linear(threads, projection, rows, hidden, false, false, projected);
        std::vector<Vec> rests(threads * rows);  // of exp(preview - floor), over the words that are not picked
        const auto row_at = [&](int64_t row) { return projected + row * projection.outputs; };
        packed_product(threads, ceilings, rows, row_at, backwards,
                       [&](Worker worker, int64_t row, int64_t panel, PanelRow& x) {
                           rests[worker.id * rows + row] += pick(x, floors[row], panel, picks[panel * rows + row]);
                       });

        parallel_for(threads, rows, [&](int64_t row, Worker) {
            Summary& summary = summaries[row];
            for (int64_t at = row; at < threads * rows; at += rows)
                summary.total += sum_of(rests[at]) * std::exp(double{floors[row]} - summary.peak);
            score_picks(&picks[row], rows, hidden + row * exact.depth, wanted.banned_in(row, exact), summary);
            wanted.write(row, summary);
        });
    }

    int64_t bytes() const { return head.bytes() + projection.bytes() + ceilings.bytes(); }

    const Dense exact;

  private:
    // Adds to a panel's picks, and returns the mass of its other words. No branch could foresee a pick, so it has none.
    Vec pick(const PanelRow& x, float floor, int64_t panel, uint64_t& picked) const {
        uint64_t words = picked;
        Vec rest{};
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) {
            const uint32_t lanes = uint32_t(words >> v * LANES) | lanes_at_least(x[v], floor);
            const Vec preview = x[v] - load(&margins[panel * PANEL + v * LANES]) - floor;
            rest += without_lanes(ceilings.is_int8() ? rough_exp(preview) : exp(preview), lanes);
            words |= uint64_t{lanes} << v * LANES;
        }
        picked = words;
        return rest;
    }

    // A word's weights are seldom in the cache. Several words at once keep more of their loads under way.
    void score_picks(const uint64_t* picks, int64_t stride, const float* hidden, const uint8_t* banned,
                     Summary& summary) const {
        constexpr int TOGETHER = 4;
        std::vector<int64_t> words;
        for (int64_t panel = 0, panels = ceilings.panel_count(); panel < panels; ++panel)
            for (uint64_t bits = picks[panel * stride]; bits; bits &= bits - 1)
                words.push_back(head.outputs + panel * PANEL + __builtin_ctzll(bits));
        const int64_t count = words.size();
        const auto weights_of = [&](int64_t at) { return exact.channel(words[std::min(at, count - 1)]).weights; };
        for (int64_t first = 0; first < count; first += TOGETHER) {
            const float* rows[2 * TOGETHER];
            for (int at = 0; at < 2 * TOGETHER; ++at) rows[at] = weights_of(first + at);
            Vec sums[TOGETHER] = {};
            const auto add = [&](int64_t k, int64_t lanes) __attribute__((always_inline)) {
#pragma GCC unroll 4
                for (int at = 0; at < TOGETHER; ++at) {
                    __builtin_prefetch(rows[TOGETHER + at] + k, 0, 2);
                    sums[at] += load(hidden + k, lanes) * load(rows[at] + k, lanes);
                }
            };
            int64_t k = 0;
            for (; k + LANES <= exact.depth; k += LANES) add(k, LANES);
            if (k < exact.depth) add(k, exact.depth - k);
            for (int at = 0; at < TOGETHER && first + at < count; ++at) {
                const int64_t word = words[first + at];
                const float logit = sum_of(sums[at]) + exact.bias[word];
                summary.add(logit);
                if (logit >= summary.best.floor() && !(banned && has_bit(banned, word)))
                    summary.best.offer({logit, word});
            }
        }
    }

    PackedLayer head, projection;
    PackedLayer ceilings;  // the previews plus their margins
    std::vector<float> margins;
};

// The chosen words are the rows' own.
inline void screened_top_k(int threads, const ScreenedLayer& layer, int64_t rows, const float* hidden, int64_t k,
                           const uint8_t* banned, int64_t width, const int64_t* chosen, float* scores, int64_t* words,
                           float* chosen_scores) {
    const Scratch normalisers(rows);
    const auto own_words = [&](int64_t row) { return std::pair(chosen + row * width, chosen + (row + 1) * width); };
    layer.best_words(threads, rows, hidden, own_words, {k, banned, scores, words, normalisers}, false);
    score_chosen(threads, layer.exact, rows, hidden, normalisers, width, chosen, chosen_scores);
}

}  // namespace t2t
