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
              [&](int64_t place) { return Channel{preview.channel(groups.words[place]).weights}; }, RowsAtOnce::ONE),
          strong(
              preview.outputs, preview.depth - weak.depth, precision,
              [&](int64_t place) {
                  const Channel word = preview.channel(groups.words[place]);
                  return Channel{word.weights + weak.depth, word.bias + word_margins[groups.words[place]]};
              },
              RowsAtOnce::ONE),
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

    // Adds the words that come within their margins of a row's floor to its picks, and the mass of the others, in units
    // of exp(floor), to rests[row].
    void screen(const Queries& queries, const Visit* visits, int64_t count, Picks& picks, Vec* rests) const {
        const auto screen_block = strong.is_int8() ? &Previews::screen_block<true> : &Previews::screen_block<false>;
        for (int64_t first = 0; first < count; first += BLOCK)
            (this->*screen_block)(queries, visits + first, count - first, picks, rests);
    }

    int64_t panel_count() const { return strong.panel_count(); }
    int64_t bytes() const { return weak.bytes() + strong.bytes(); }

  private:
    static constexpr int64_t BLOCK = 32, AHEAD = 2;  // visits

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

    // Takes a block of the visits that are left. Which of them need the weak half is hard to predict, so those are
    // listed without a branch, and taken afterwards.
    template <bool INT8>
    void screen_block(const Queries& queries, const Visit* visits, int64_t left, Picks& picks, Vec* rests) const {
        const int64_t count = std::min(left, BLOCK);
        PanelRow strong_parts[BLOCK];
        Vec masses[BLOCK];
        uint32_t reaching[BLOCK];
        for (int64_t at = 0; at < count; ++at) {
            if (at + AHEAD < left && visits[at + AHEAD].panel != visits[at + AHEAD - 1].panel)
                fetch(visits[at + AHEAD].panel);
            const int64_t panel = visits[at].panel, row = visits[at].row;
            const Query query = queries.rows[row];
            PanelRow parts;
            row_product<INT8>(queries.strong, row, panel, parts);
            Vec highest{}, mass{};
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) {
                const auto [bound, estimate] = outlook(parts[v], panel, v, query);
                highest = v ? larger(highest, bound) : bound;
                mass = v ? mass + mass_of<INT8>(estimate, query) : mass_of<INT8>(estimate, query);
            }
#pragma GCC unroll 4
            for (int v = 0; v < 4; ++v) strong_parts[at][v] = parts[v];
            masses[at] = mass;
            reaching[at] = lanes_at_least(highest, query.floor);
        }

        int32_t undecided[BLOCK], *end = undecided;
        for (int64_t at = 0; at < count; ++at) {
            *end = at;
            end += (reaching[at] | picks.of(visits[at].panel, visits[at].row)) != 0;
        }
        for (const int32_t* at = undecided; at < end; ++at)
            masses[*at] = complete<INT8>(queries, visits[*at], strong_parts[*at], picks);

        // In the panels' order, so that a row's sum does not depend on which rows share its blocks.
        for (int64_t at = 0; at < count; ++at) rests[visits[at].row] += masses[at];
    }

    // Adds the weak half, picks words, and returns the mass of the others.
    template <bool INT8>
    __attribute__((always_inline)) Vec complete(const Queries& queries, Visit visit, const PanelRow& strong_parts,
                                                Picks& picks) const {
        const Query query = queries.rows[visit.row];
        PanelRow weak_parts;
        row_product<INT8>(queries.weak, visit.row, visit.panel, weak_parts);
        Picks::Bits& bits = picks.of(visit.panel, visit.row);
        Picks::Bits picked = bits;
        Vec rest{};
#pragma GCC unroll 4
        for (int v = 0; v < 4; ++v) {
            const int64_t place = int64_t{visit.panel} * PANEL + v * LANES;
            const auto [bound, estimate] = outlook(strong_parts[v], visit.panel, v, query);
            const Vec ceiling = strong_parts[v] + weak_parts[v];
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
