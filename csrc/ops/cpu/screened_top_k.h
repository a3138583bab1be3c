// The output layer for decoding, without scoring most of the vocabulary.
//
// The commonest words, the head, are scored as usual, and their k-th best logit is a floor. The others get a preview of
// low rank (Shim et al., "SVD-softmax", 2017). Those whose preview comes within its margin of the floor, and the row's
// own words, are scored exactly. The previews of the rest stand in for them in the softmax's denominator.
// Most groups of words cannot reach the floor, and need no previews of their own.
#pragma once

#include "linear_top_k.h"
#include "rough.h"
#include "word_groups.h"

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
          groups(screen.preview, screen.margins),
          head({exact.weight, exact.bias, exact.outputs - screen.preview.outputs, exact.depth}, precision),
          projection(screen.projection, precision),
          centres(groups.count(), screen.preview.depth, precision,
                  [&](int64_t group) { return Channel{&groups.centres[group * screen.preview.depth]}; }),
          ceilings(screen.preview.outputs, screen.preview.depth, precision,
                   [&](int64_t place) {
                       const Channel preview = screen.preview.channel(groups.words[place]);
                       return Channel{preview.weights, preview.bias + screen.margins[groups.words[place]]};
                   }),
          margins(ceilings.panel_count() * PANEL) {
        for (int64_t place = 0; place < ceilings.outputs; ++place) margins[place] = screen.margins[groups.words[place]];
    }

    // own_words(row) gives a row's ids as a pair of pointers. They may lie outside the vocabulary.
    template <class OwnWords>
    void best_words(int threads, int64_t rows, const float* hidden, OwnWords own_words, const BestWords& wanted) const {
        const Summaries summaries(threads, exact, head, rows, hidden, wanted);
        const int64_t count = groups.count(), rank = projection.outputs;
        const Scratch projected(rows * rank), central(rows * count);
        packed_linear(threads, projection, rows, hidden, false, false, projected);
        packed_linear(threads, centres, rows, projected, false, false, central);

        Tail tail(ceilings, threads, rows, count);
        in_shares(rows > TILE_ROWS ? threads : 1, [&](Worker worker) {
            const Span own = worker.share(rows);
            tail.left.take(own, [&](int64_t row) { return projected + row * rank; });
            for (int64_t row = own.begin; row < own.end; ++row) {
                tail.floors[row] = std::max(summaries[row].best[wanted.k - 1].score, LOWEST);
                for (auto [id, end] = own_words(row); id < end; ++id)
                    if (*id >= head.outputs && *id < exact.outputs) tail.pick(row, groups.places[*id - head.outputs]);
                open_groups(central + row * count, groups.reach(projected + row * rank), row, tail);
            }
        });

        // The groups that are often open are neighbours, so the threads take turns. Each finds its own in its cache.
        in_shares(threads, [&](Worker worker) {
            for (int64_t group = worker.id; group < count; group += worker.count) preview(group, worker, tail);
        });

        parallel_for(threads, rows, [&](int64_t row, Worker) {
            Summary& summary = summaries[row];
            for (int64_t at = row; at < threads * tail.stride; at += tail.stride)
                summary.total += sum_of(tail.rests[at]) * std::exp(double{tail.floors[row]} - summary.peak);
            score_picks(tail.picks_of(row), hidden + row * exact.depth, wanted.banned_in(row, exact), summary);
            wanted.write(row, summary);
        });
    }

    int64_t bytes() const { return head.bytes() + projection.bytes() + ceilings.bytes(); }

    const Dense exact;

  private:
    // What is known of the rows' tails.
    struct Tail {
        int64_t rows, groups, stride;  // which keeps the threads' parts of an array on cache lines of their own
        LeftSide left;
        Scratch<> floors;
        Scratch<uint16_t> open;       // [vectors of groups, rows], a bit for each group
        std::vector<uint64_t> picks;  // [rows, groups], a bit for each word
        std::vector<Vec> rests;       // [threads, stride]: exp(preview - floor) of the words that are not picked
        Scratch<int32_t> openers;     // [threads, stride]: the rows that have opened a group
        Scratch<> tiles;              // [threads, TILE_ROWS, slots]: some of those, side by side

        Tail(const PackedLayer& ceilings, int threads, int64_t rows, int64_t groups)
            : rows(rows),
              groups(groups),
              stride(rows + LINE_FLOATS),
              left(ceilings, rows),
              floors(rows),
              open(ceil_div(groups, LANES) * rows),
              picks(rows * groups),
              rests(threads * stride),
              openers(threads * stride),
              tiles(threads * TILE_ROWS * ceilings.slots) {}

        uint64_t* picks_of(int64_t row) { return &picks[row * groups]; }
        void pick(int64_t row, int64_t place) {
            picks_of(row)[place / WordGroups::SIZE] |= uint64_t{1} << place % WordGroups::SIZE;
        }
    };

    Vec mass_of(Vec x) const { return ceilings.is_int8() ? rough_exp(x) : exp(x); }

    // A row opens each group in which a ceiling may reach its floor, and estimates the mass of the others.
    void open_groups(const float* central, float reach, int64_t row, Tail& tail) const {
        const float floor = tail.floors[row];
        for (int64_t first = 0, count = tail.groups; first < count; first += LANES) {
            const auto of = [&](const std::vector<float>& values) { return load(&values[first], count - first); };
            const Vec centre = load(central + first, count - first, -INFINITE), slack = of(groups.radii) * reach;
            const Vec spread = -larger(-slack, -of(groups.half_variances));
            const uint32_t lanes = lanes_at_least(centre + of(groups.tops) + slack, floor);
            tail.rests[row] += without_lanes(mass_of(centre + of(groups.log_masses) + spread - floor), lanes);
            tail.open[first / LANES * tail.rows + row] = lanes;
        }
    }

    // For the rows that have opened it.
    void preview(int64_t group, Worker worker, Tail& tail) const {
        int32_t* openers = tail.openers + worker.id * tail.stride;
        const uint16_t* open = tail.open + group / LANES * tail.rows;
        int64_t count = 0;
        for (int64_t row = 0; row < tail.rows; ++row) {
            openers[count] = row;
            count += open[row] >> group % LANES & 1;
        }
        for (int64_t first = 0; first < count; first += TILE_ROWS)
            preview_tile(group, openers + first, std::min<int64_t>(count - first, TILE_ROWS), !first, worker, tail);
    }

    void preview_tile(int64_t group, const int32_t* rows, int64_t height, bool fetches, Worker worker,
                      Tail& tail) const {
        const int64_t slots = ceilings.slots;
        const float* gathered[TILE_ROWS];
        float steps[TILE_ROWS];
        for (int64_t r = 0; r < height; ++r) {
            float* target = tail.tiles + (worker.id * TILE_ROWS + r) * slots;
            for (int64_t k = 0; k < slots; k += LANES)
                store(target + k, load(tail.left.rows[rows[r]] + k, slots - k), slots - k);
            gathered[r] = target;
            steps[r] = ceilings.is_int8() ? tail.left.steps[rows[r]] : 0;
        }
        Vec* rests = &tail.rests[worker.id * tail.stride];
        const Span places = groups.span(group);
        for (int64_t place = places.begin; place < places.end; place += PANEL) {
            const char* next = ceilings.panel((place + worker.count * WordGroups::SIZE) / PANEL);
            PanelRow values[TILE_ROWS];
            vector_sums(ceilings, place / PANEL, gathered, height, fetches ? Lookahead{next} : Lookahead{nullptr, 0},
                        values);
            scale_and_shift(ceilings, place / PANEL, steps, height, values);
            for (int64_t r = 0; r < height; ++r)
                rests[rows[r]] += pick(values[r], tail.floors[rows[r]], place, tail.picks_of(rows[r])[group]);
        }
    }

    // Adds to a panel's picks, and returns the mass of its other words.
    Vec pick(const PanelRow& x, float floor, int64_t place, uint64_t& picked) const {
        const auto mass = [&](int v) { return mass_of(x[v] - load(&margins[place + v * LANES]) - floor); };
        if (!picked && !lanes_at_least(larger(larger(x[0], x[1]), larger(x[2], x[3])), floor))
            return (mass(0) + mass(1)) + (mass(2) + mass(3));
        Vec rest{};
        for (int v = 0, shift = place % WordGroups::SIZE; v < 4; ++v, shift += LANES) {
            picked |= uint64_t{lanes_at_least(x[v], floor)} << shift;
            rest += without_lanes(mass(v), uint32_t(picked >> shift));
        }
        return rest;
    }

    // A word's weights are seldom in the cache. Several words at once keep more of their loads under way.
    void score_picks(const uint64_t* picks, const float* hidden, const uint8_t* banned, Summary& summary) const {
        constexpr int TOGETHER = 4;
        std::vector<int64_t> words;
        for (int64_t group = 0, count = groups.count(); group < count; ++group)
            for (uint64_t bits = picks[group]; bits; bits &= bits - 1)
                words.push_back(head.outputs + groups.words[group * WordGroups::SIZE + __builtin_ctzll(bits)]);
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

    WordGroups groups;
    PackedLayer head, projection, centres;
    PackedLayer ceilings;  // the previews plus their margins, in the groups' order
    std::vector<float> margins;
};

// The chosen words are the rows' own.
inline void screened_top_k(int threads, const ScreenedLayer& layer, int64_t rows, const float* hidden, int64_t k,
                           const uint8_t* banned, int64_t width, const int64_t* chosen, float* scores, int64_t* words,
                           float* chosen_scores) {
    const Scratch normalisers(rows);
    const auto own_words = [&](int64_t row) { return std::pair(chosen + row * width, chosen + (row + 1) * width); };
    layer.best_words(threads, rows, hidden, own_words, {k, banned, scores, words, normalisers});
    score_chosen(threads, layer.exact, rows, hidden, normalisers, width, chosen, chosen_scores);
}

}  // namespace t2t
