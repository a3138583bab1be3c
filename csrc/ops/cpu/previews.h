// A screen's previews, in the order of its groups. Each is a product in two halves. The strong one and a bound on the
// weak one rule most groups out. kernels/t2t_kernels/screened_top_k/reference.py has the formulas.
#pragma once

#include "packed.h"
#include "rough.h"
#include "word_groups.h"

namespace t2t {

class Previews {
  public:
    Previews(const Dense& preview, const float* word_margins, const WordGroups& groups, Precision precision)
        : weak(pack(groups, preview.depth / 2, precision,
                    [&](int64_t word) { return Channel{preview.channel(word).weights}; })),
          strong(pack(groups, preview.depth - weak.depth, precision,
                      [&](int64_t word) {
                          const Channel own = preview.channel(word);
                          return Channel{own.weights + weak.depth, own.bias + word_margins[word]};
                      })),
          margins(strong.outputs),
          radii(strong.outputs) {
        for (int64_t place = 0; place < preview.outputs; ++place) {
            margins[place] = word_margins[groups.words[place]];
            radii[place] = groups.radius(preview.channel(groups.words[place]).weights, weak.depth);
        }
    }

    struct Query {
        float floor;  // the logit that a word must reach
        float reach;  // of the state's weak half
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
            rows[row] = {floor, groups.reach(projected, half)};
        }
    };

    // A group that a row has to look at. A group's visits come together.
    struct Visit {
        int32_t group, row;
        uint32_t is_heavy;  // too much so for an estimate of its mass
    };

    // What is known of each row's groups, as [rows, stride].
    struct Findings {
        int64_t stride;
        uint64_t* picks;  // a bit for each word that is to be scored exactly
        float* masses;    // of the other words, over exp(floor)
    };

    // Previews the visits that are heavy, or may hold a word that comes within its margin of the floor. That adds to
    // the picks, and replaces the estimated mass. It overwrites the visits.
    void screen(const Queries& queries, Visit* visits, int64_t count, Findings findings) const {
        if (strong.is_int8()) return screen<true>(queries, visits, count, findings);
        screen<false>(queries, visits, count, findings);
    }

    int64_t bytes() const { return weak.bytes() + strong.bytes(); }

  private:
    static constexpr int PANELS = WordGroups::SIZE / PANEL;  // which is whole at every vector width

    // Rows that share a group share its loads, and hide each other's latency, if there are registers for their sums.
    static constexpr int TALLEST = TILE_VECTORS == 4 ? 5 : 1;

    // The last group is filled up with words that reach no floor.
    template <class ChannelOf>
    static PackedLayer pack(const WordGroups& groups, int64_t depth, Precision precision, ChannelOf channel_of) {
        const auto channel_at = [&](size_t place) {
            return place < groups.words.size() ? channel_of(groups.words[place]) : Channel{nullptr, -INFINITE};
        };
        return {groups.count() * WordGroups::SIZE, depth, precision, channel_at, RowsAtOnce::FEW};
    }

    template <bool INT8>
    void screen(const Queries& queries, Visit* visits, int64_t count, Findings findings) const {
        Visit* kept = visits;
        for (const Visit *tile = visits, *end = visits + count, *next; tile < end; tile = next) {
            next = tile + 1;
            while (next < end && next - tile < TALLEST && next->group == tile->group) ++next;
            if (next < end && next->group != tile->group) fetch(strong, radii, next->group);
            with_constant<TALLEST>(next - tile, [&](auto ROWS) __attribute__((always_inline)) {
                kept = keep_undecided<INT8, ROWS>(queries, tile, kept);
            });
        }
        for (const Visit* visit = visits; visit < kept; ++visit) {
            if (visit + 1 < kept && visit[1].group != visit->group) fetch(weak, margins, visit[1].group);
            preview<INT8>(queries, *visit, findings);
        }
    }

    // Keeps the visits that need a preview. Those are hard to predict, so it does not branch.
    template <bool INT8, int ROWS>
    __attribute__((always_inline)) Visit* keep_undecided(const Queries& queries, const Visit* tile, Visit* kept) const {
        Vec highest[ROWS];
#pragma GCC unroll 4
        for (int part = 0; part < PANELS; ++part) {
            const int64_t panel = int64_t{tile->group} * PANELS + part;
            PanelRow parts[ROWS];
            gathered_product<INT8>(queries.strong, [&](int r) { return tile[r].row; }, panel, parts);
#pragma GCC unroll 6
            for (int r = 0; r < ROWS; ++r)
#pragma GCC unroll 4
                for (int v = 0; v < 4; ++v) {
                    const Vec slack = load(&radii[panel * PANEL + v * LANES]) * queries.rows[tile[r].row].reach;
                    highest[r] = part || v ? larger(highest[r], parts[r][v] + slack) : parts[r][v] + slack;
                }
        }
#pragma GCC unroll 6
        for (int r = 0; r < ROWS; ++r) {
            const Visit visit = *kept = tile[r];
            kept += (lanes_at_least(highest[r], queries.rows[visit.row].floor) | visit.is_heavy) != 0;
        }
        return kept;
    }

    template <bool INT8>
    void preview(const Queries& queries, Visit visit, Findings findings) const {
        const int64_t group = visit.group, at = visit.row * findings.stride + group;
        const auto row = [&](int) { return visit.row; };
        PanelRow strong_parts[PANELS][1], weak_parts[PANELS][1];
        for (int part = 0; part < PANELS; ++part) {
            gathered_product<INT8>(queries.strong, row, group * PANELS + part, strong_parts[part]);
            gathered_product<INT8>(queries.weak, row, group * PANELS + part, weak_parts[part]);
        }
        const float floor = queries.rows[visit.row].floor;
        uint64_t picked = findings.picks[at];
        Vec rest{};
#pragma GCC unroll 16
        for (int v = 0; v < 4 * PANELS; ++v) {
            const Vec ceiling = strong_parts[v / 4][0][v % 4] + weak_parts[v / 4][0][v % 4];
            const Vec logit = ceiling - load(&margins[group * WordGroups::SIZE + v * LANES]);
            picked |= uint64_t{lanes_at_least(ceiling, floor)} << v * LANES;
            rest += without_lanes(INT8 ? rough_exp(logit, floor) : exp(logit - floor), picked >> v * LANES);
        }
        if (picked) findings.picks[at] = picked;  // their line may be another thread's too
        findings.masses[at] = sum_of(rest);
    }

    // A group's share of a layer, and of an array by word. GCC drops a call of a function that only prefetches, so this
    // one must be inlined.
    __attribute__((always_inline)) static void fetch(const PackedLayer& layer, const std::vector<float>& values,
                                                     int64_t group) {
        for (int64_t panel = group * PANELS; panel < (group + 1) * PANELS; ++panel) layer.fetch(panel);
        for (int64_t at = 0; at < WordGroups::SIZE; at += LINE_FLOATS)
            __builtin_prefetch(values.data() + group * WordGroups::SIZE + at);
    }

    PackedLayer weak, strong;  // the second has the biases plus the margins
    std::vector<float> margins;
    std::vector<float> radii;  // of the weak half's weights
};

}  // namespace t2t
