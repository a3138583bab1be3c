// The output layer for decoding, without scoring most of the vocabulary.
//
// The commonest words, the head, are scored as usual, and their best logits set a floor. The others get a preview of
// low rank (Shim et al., "SVD-softmax", 2017). Those whose preview comes within its margin of the floor, and the row's
// own words, are scored exactly. Bounds show that most groups of words cannot reach the floor, so that they need half a
// preview, or none. Previews, or one estimate for such a group, stand in for the rest in the softmax's denominator.
#pragma once

#include "floors.h"
#include "previews.h"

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
          previews(screen.preview, screen.margins, groups, precision) {}

    // own_words(row) gives a row's ids as a pair of pointers. They may lie outside the vocabulary.
    template <class OwnWords>
    void best_words(int threads, int64_t rows, const float* hidden, OwnWords own_words, Beams beams,
                    const BestWords& wanted) const {
        const Summaries summaries(threads, exact, head, rows, hidden, wanted);
        const std::vector<float> floors = floors_of(summaries, rows, wanted.k, beams);
        const int64_t count = groups.count(), rank = projection.outputs;
        const Scratch projected(rows * rank), central(rows * count);
        packed_linear(threads, projection, rows, hidden, false, false, projected);
        packed_linear(threads, centres, rows, projected, false, false, central);

        Tail tail(previews, threads, rows, count);
        in_shares(rows > TILE_ROWS ? threads : 1, [&](Worker worker) {
            for (auto [row, last] = worker.share(rows); row < last; ++row) {
                tail.queries.set(row, projected + row * rank, groups, floors[row]);
                open_groups(central + row * count, projected + row * rank, row, tail);
                uint64_t* picks = tail.picks + row * tail.stride;
                std::fill_n(picks, tail.stride, 0);
                for (auto [id, end] = own_words(row); id < end; ++id)
                    if (*id >= head.outputs && *id < exact.outputs) {
                        const uint64_t place = groups.places[*id - head.outputs];
                        picks[place / WordGroups::SIZE] |= uint64_t{1} << place % WordGroups::SIZE;
                    }
            }
        });

        in_shares(threads, [&](Worker worker) { preview(worker, tail); });

        parallel_for(threads, rows, [&](int64_t row, Worker) {
            Summary& summary = summaries[row];
            Vec rest{};
            for (int64_t first = 0; first < count; first += LANES)
                rest += load(tail.masses + row * tail.stride + first);
            summary.total += sum_of(rest) * std::exp(double{floors[row]} - summary.peak);
            score_picks(picked_words(tail, row), hidden + row * exact.depth, wanted.banned_in(row, exact), summary);
            wanted.write(row, summary);
        });
    }

    int64_t bytes() const { return head.bytes() + projection.bytes() + previews.bytes(); }

    const Dense exact;

  private:
    static constexpr float MOST_ESTIMATED = 0.05f;  // of a group's mass, over that of a word at the floor

    // A bit for each of a vector of groups.
    struct Open {
        uint16_t all, heavy;
    };

    // What is known of the rows' tails.
    struct Tail {
        int64_t rows, stride;  // the groups, in whole vectors
        int64_t most_visits;   // for a thread
        Previews::Queries queries;
        Scratch<Open> open;       // [vectors of groups, rows]
        Scratch<uint64_t> picks;  // this and the next are Previews::Findings
        Scratch<> masses;
        Scratch<Previews::Visit> visits;

        Tail(const Previews& previews, int threads, int64_t rows, int64_t groups)
            : rows(rows),
              stride(ceil_div(groups, LANES) * LANES),
              most_visits(ceil_div(groups, threads) * rows + 1),
              queries(previews, rows),
              open(stride / LANES * rows),
              picks(rows * stride),
              masses(rows * stride),
              visits(threads * most_visits) {}
    };

    // A row estimates each group's mass, and opens those that may need a preview.
    void open_groups(const float* central, const float* projected, int64_t row, Tail& tail) const {
        const float floor = tail.queries.rows[row].floor, reach = groups.reach(projected, projection.outputs);
        const float mean_square = groups.mean_square(projected);
        for (int64_t first = 0, count = groups.count(); first < count; first += LANES) {
            const auto of = [&](const std::vector<float>& values) { return load(&values[first], count - first); };
            const Vec centre = load(central + first, count - first, -INFINITE), slack = of(groups.radii) * reach;
            const Vec estimate = centre + of(groups.log_masses) + smaller(slack, of(groups.half_squares) * mean_square);
            const Vec mass = exp(estimate - floor), bound = centre + of(groups.tops) + slack;
            store(tail.masses + row * tail.stride + first, mass);
            const uint16_t heavy = lanes_at_least(mass, MOST_ESTIMATED);
            tail.open[first / LANES * tail.rows + row] = {uint16_t(lanes_at_least(bound, floor) | heavy), heavy};
        }
    }

    // The groups that are often open are neighbours, so the threads take turns. Each finds its own in its cache.
    void preview(Worker worker, Tail& tail) const {
        Previews::Visit* visits = tail.visits + worker.id * tail.most_visits;
        const int32_t rows = tail.rows;
        int64_t count = 0;
        for (int32_t group = worker.id; group < groups.count(); group += worker.count) {
            const Open* open = tail.open + group / LANES * tail.rows;
            for (int32_t row = 0; row < rows; ++row) {
                visits[count] = {group, row, open[row].heavy >> group % LANES & 1u};
                count += open[row].all >> group % LANES & 1;
            }
        }
        previews.screen(tail.queries, visits, count, {tail.stride, tail.picks, tail.masses});
    }

    // Few groups have picks, and no branch could predict which, so they are listed first.
    std::vector<int64_t> picked_words(const Tail& tail, int64_t row) const {
        const uint64_t* picks = tail.picks + row * tail.stride;
        const Scratch<int32_t> listed(tail.stride);
        int32_t* end = listed;
        for (int32_t group = 0, count = groups.count(); group < count; ++group) {
            *end = group;
            end += picks[group] != 0;
        }
        std::vector<int64_t> words;
        words.reserve(WordGroups::SIZE);
        for (const int32_t* group = listed; group < end; ++group)
            for (uint64_t left = picks[*group]; left; left &= left - 1)
                words.push_back(head.outputs + groups.words[*group * WordGroups::SIZE + __builtin_ctzll(left)]);
        return words;
    }

    void score_picks(const std::vector<int64_t>& words, const float* hidden, const uint8_t* banned,
                     Summary& summary) const {
        const auto word_at = [&](int64_t at) { return words[at]; };
        exact.for_outputs(hidden, words.size(), word_at, [&](int64_t word, float logit) {
            summary.add(logit);
            if (logit >= summary.best.floor() && !(banned && has_bit(banned, word))) summary.best.offer({logit, word});
        });
    }

    WordGroups groups;
    PackedLayer head, projection, centres;
    Previews previews;
};

// The chosen words are the rows' own.
inline void screened_top_k(int threads, const ScreenedLayer& layer, int64_t rows, const float* hidden, int64_t k,
                           const uint8_t* banned, int64_t width, const int64_t* chosen, const int64_t* beam_ids,
                           const float* beam_scores, float* scores, int64_t* words, float* chosen_scores) {
    const Scratch normalisers(rows);
    const auto own_words = [&](int64_t row) { return std::pair(chosen + row * width, chosen + (row + 1) * width); };
    layer.best_words(threads, rows, hidden, own_words, {beam_ids, beam_scores},
                     {k, banned, scores, words, normalisers});
    score_chosen(threads, layer.exact, rows, hidden, normalisers, width, chosen, chosen_scores);
}

}  // namespace t2t
