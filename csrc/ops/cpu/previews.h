// A screen's previews, in the order of its groups. Each is a product in two halves, and most words need only the strong
// one. kernels/t2t_kernels/screened_top_k/reference.py has the formulas.
#pragma once

#include "packed.h"
#include "picks.h"
#include "rough.h"
#include "word_groups.h"

namespace t2t {

class Previews {
  public:
    Previews(const Dense& preview, const float* word_margins, const WordGroups& groups, Precision precision)
        : weak(
              preview.outputs, preview.depth / 2, precision,
              [&](int64_t place) { return Channel{preview.channel(groups.words[place]).weights}; }, RowsAtOnce::FEW),
          strong(
              preview.outputs, preview.depth - weak.depth, precision,
              [&](int64_t place) {
                  const Channel word = preview.channel(groups.words[place]);
                  return Channel{word.weights + weak.depth, word.bias + word_margins[groups.words[place]]};
              },
              RowsAtOnce::FEW),
          margins(strong.panel_count() * PANEL),
          radii(margins.size()),
          half_squares(groups.count()) {
        for (int64_t place = 0; place < preview.outputs; ++place) {
            const float* weights = preview.channel(groups.words[place]).weights;
            margins[place] = word_margins[groups.words[place]];
            radii[place] = groups.radius(weights, weak.depth);
            const int64_t group = place / WordGroups::SIZE;
            half_squares[group] += dot(weights, weights, weak.depth) / 2 / groups.span(group).size();
        }
    }

    struct Query {
        float floor;               // the logit that a word must reach
        float reach, mean_square;  // of the state's weak half
    };

    // The rows' projected states.
    struct Queries {
        LeftSide weak, strong;
        Scratch<Query> rows;

        Queries(const Previews& previews, int64_t count)
            : weak(previews.weak, count), strong(previews.strong, count), rows(count) {}

        void set(int64_t row, const float* projected, const WordGroups& groups, float floor) {
            const int64_t half = weak.layer.depth;
            weak.take({row, row + 1}, [&](int64_t) { return projected; });
            strong.take({row, row + 1}, [&](int64_t) { return projected + half; });
            rows[row] = {floor, groups.reach(projected, half), groups.mean_square(projected, half)};
        }
    };

    // A panel that a row has to look at.
    struct Visit {
        int32_t panel, row;
    };

    // The mass of a row's words that are not picked, over exp(floor). Each part is summed in the panels' order, so the
    // whole does not depend on which other rows there are.
    struct Rest {
        Vec estimated, previewed;
        float total() const { return sum_of(estimated + previewed); }
    };

    // Adds the words that come within their margins of a row's floor to its picks, and the others to rests[row].
    void screen(const Queries& queries, const Visit* visits, int64_t count, Picks& picks, Rest* rests) const {
        if (strong.is_int8()) return screen<true>(queries, visits, count, picks, rests);
        screen<false>(queries, visits, count, picks, rests);
    }

    int64_t panel_count() const { return strong.panel_count(); }
    int64_t bytes() const { return weak.bytes() + strong.bytes(); }

  private:
    // Rows that share a panel share its loads, and hide each other's latency, if there are registers for their sums.
    static constexpr int TALLEST = TILE_VECTORS == 4 ? 5 : 1;

    // The visits that need the weak half. They are hard to predict, so they are listed without a branch, and taken
    // later.
    struct Undecided {
        static constexpr int64_t ENOUGH = 16;
        PanelRow strong_parts[ENOUGH + TALLEST];
        Visit visits[ENOUGH + TALLEST];
    };

    // What the strong half alone says about some words.
    struct Outlook {
        Vec bound;     // above the preview plus its margin
        Vec estimate;  // of the preview
    };

    Outlook outlook(Vec strong_part, uint64_t panel, int v, Query query) const {
        const int64_t place = panel * PANEL + v * LANES;
        const float half_variance = half_squares[panel / WordGroups::PANELS] * query.mean_square;
        const Vec bound = strong_part + load(&radii[place]) * query.reach;
        return {bound, smaller(strong_part - load(&margins[place]) + half_variance, bound)};
    }

    template <bool INT8>
    static Vec mass_of(Vec previews, Query query) {
        return INT8 ? rough_exp(previews, query.floor) : exp(previews - query.floor);
    }

    template <bool INT8>
    void screen(const Queries& queries, const Visit* visits, int64_t count, Picks& picks, Rest* rests) const {
        Undecided undecided;
        for (const Visit *tile = visits, *end = visits + count; tile < end;) {
            int64_t listed = 0;
            for (int height; tile < end && listed < Undecided::ENOUGH; tile += height) {
                height = 1;
                while (height < TALLEST && height < end - tile && tile[height].panel == tile->panel) ++height;
                // One row's work is too short to hide a fetch.
                if (const int ahead = TALLEST > 1 ? height : 2;
                    ahead < end - tile && tile[ahead].panel != tile[ahead - 1].panel)
                    fetch(tile[ahead].panel);
                with_constant<TALLEST>(height, [&](auto ROWS) __attribute__((always_inline)) {
                    listed = take_strong_half<INT8, ROWS>(queries, tile, picks, rests, undecided, listed);
                });
            }
            for (int64_t at = 0; at < listed; ++at)
                rests[undecided.visits[at].row].previewed +=
                    take_weak_half<INT8>(queries, undecided.visits[at], undecided.strong_parts[at], picks);
        }
    }

    // For visits to one panel. Each has its mass estimated, or is listed as undecided. Returns that list's new length.
    template <bool INT8, int ROWS>
    __attribute__((always_inline)) int64_t take_strong_half(const Queries& queries, const Visit* tile, Picks& picks,
                                                            Rest* rests, Undecided& undecided, int64_t listed) const {
        const int64_t panel = tile->panel;
        PanelRow parts[ROWS];
        gathered_product<INT8>(queries.strong, [&](int r) { return tile[r].row; }, panel, parts);
#pragma GCC unroll 6
        for (int r = 0; r < ROWS; ++r) {
            const Visit visit = tile[r];
            const Query query = queries.rows[visit.row];
            Vec highest{}, mass{};
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) {
                const auto [bound, estimate] = outlook(parts[r][v], panel, v, query);
                highest = v ? larger(highest, bound) : bound;
                mass = v ? mass + mass_of<INT8>(estimate, query) : mass_of<INT8>(estimate, query);
            }
            const bool is_undecided = lanes_at_least(highest, query.floor) | picks.of(panel, visit.row);
            rests[visit.row].estimated += without_lanes(mass, -uint32_t{is_undecided});
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) undecided.strong_parts[listed][v] = parts[r][v];
            undecided.visits[listed] = visit;
            listed += is_undecided;
        }
        return listed;
    }

    // Picks words, and returns the mass of the others.
    template <bool INT8>
    __attribute__((always_inline)) Vec take_weak_half(const Queries& queries, Visit visit, const PanelRow& strong_parts,
                                                      Picks& picks) const {
        const Query query = queries.rows[visit.row];
        PanelRow weak_parts[1];
        gathered_product<INT8>(queries.weak, [&](int) { return visit.row; }, visit.panel, weak_parts);
        Picks::Bits& bits = picks.of(visit.panel, visit.row);
        Picks::Bits picked = bits;
        Vec rest{};
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) {
            const int64_t place = int64_t{visit.panel} * PANEL + v * LANES;
            const auto [bound, estimate] = outlook(strong_parts[v], visit.panel, v, query);
            const Vec ceiling = strong_parts[v] + weak_parts[0][v];
            // A word's stand-in is the same whatever its neighbours need, so the vectors' width does not change it.
            const Vec stand_in = bound >= query.floor ? ceiling - load(&margins[place]) : estimate;
            picked |= Picks::Bits{lanes_at_least(smaller(ceiling, bound), query.floor)} << v * LANES;
            rest += without_lanes(mass_of<INT8>(stand_in, query), picked >> v * LANES);
        }
        if (picked != bits) bits = picked;  // their line may be another thread's too
        return rest;
    }

    // What every visit reads. GCC drops a call of a function that only prefetches, so this one must be inlined.
    __attribute__((always_inline)) void fetch(int64_t panel) const {
        strong.fetch(panel);
        for (int64_t place = panel * PANEL; place < (panel + 1) * PANEL; place += LINE_FLOATS) {
            __builtin_prefetch(radii.data() + place);
            __builtin_prefetch(margins.data() + place);
        }
    }

    PackedLayer weak, strong;  // the second has the biases plus the margins
    std::vector<float> margins;
    std::vector<float> radii;         // of the weak half's weights
    std::vector<float> half_squares;  // half the mean of their sums of squares, for each group
};

}  // namespace t2t
