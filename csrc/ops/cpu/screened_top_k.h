// The output layer for decoding, without scoring most of the vocabulary.
//
// The commonest words, the head, are scored as usual, and their best logits set a floor. The others get a preview of
// low rank (Shim et al., "SVD-softmax", 2017). Those whose preview comes within its margin of the floor, and the row's
// own words, are scored exactly. The previews of the rest stand in for them in the softmax's denominator.
// Bounds show that most words cannot reach the floor, so that they need half a preview, or none.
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
                for (auto [id, end] = own_words(row); id < end; ++id)
                    if (*id >= head.outputs && *id < exact.outputs)
                        tail.picks.add(row, groups.places[*id - head.outputs]);
                open_groups(central + row * count, projected + row * rank, row, tail);
            }
        });

        in_shares(threads, [&](Worker worker) { preview(worker, tail); });

        parallel_for(threads, rows, [&](int64_t row, Worker) {
            Summary& summary = summaries[row];
            for (int64_t at = row; at < threads * tail.stride; at += tail.stride)
                summary.total += tail.rests[at].total() * std::exp(double{floors[row]} - summary.peak);
            score_picks(picked_words(tail, row), hidden + row * exact.depth, wanted.banned_in(row, exact), summary);
            wanted.write(row, summary);
        });
    }

    int64_t bytes() const { return head.bytes() + projection.bytes() + previews.bytes(); }

    const Dense exact;

  private:
    // What is known of the rows' tails.
    struct Tail {
        int64_t rows, stride;  // which keeps the threads' parts of an array on cache lines of their own
        int64_t most_visits;   // for a thread
        Previews::Queries queries;
        Scratch<uint16_t> open;  // [vectors of groups, rows], a bit for each group
        Picks picks;
        std::vector<Previews::Rest> rests;  // [threads, stride]
        Scratch<Previews::Visit> visits;

        Tail(const Previews& previews, int threads, int64_t rows, int64_t groups)
            : rows(rows),
              stride(rows + LINE_FLOATS),
              most_visits(ceil_div(groups, threads) * WordGroups::PANELS * rows + 1),
              queries(previews, rows),
              open(ceil_div(groups, LANES) * rows),
              picks(previews.panel_count(), rows),
              rests(threads * stride),
              visits(threads * most_visits) {}
    };

    // A row opens each group in which a preview may come within its margin of the floor, and estimates the mass of the
    // others.
    void open_groups(const float* central, const float* projected, int64_t row, Tail& tail) const {
        const float floor = tail.queries.rows[row].floor, reach = groups.reach(projected, projection.outputs);
        const float mean_square = groups.mean_square(projected, projection.outputs);
        for (int64_t first = 0, count = groups.count(); first < count; first += LANES) {
            const auto of = [&](const std::vector<float>& values) { return load(&values[first], count - first); };
            const Vec centre = load(central + first, count - first, -INFINITE), slack = of(groups.radii) * reach;
            const Vec estimate = centre + of(groups.log_masses) + smaller(slack, of(groups.half_squares) * mean_square);
            const uint32_t lanes = lanes_at_least(centre + of(groups.tops) + slack, floor);
            tail.rests[row].estimated += without_lanes(exp(estimate - floor), lanes);
            tail.open[first / LANES * tail.rows + row] = lanes;
        }
    }

    // The groups that are often open are neighbours, so the threads take turns. Each finds its own in its cache.
    void preview(Worker worker, Tail& tail) const {
        Previews::Visit* visits = tail.visits + worker.id * tail.most_visits;
        constexpr int32_t PANELS = WordGroups::PANELS;
        const int32_t rows = tail.rows, panels = previews.panel_count();
        int64_t count = 0;
        for (int32_t group = worker.id; group < groups.count(); group += worker.count) {
            const uint16_t* open = tail.open + group / LANES * tail.rows;
            for (int32_t panel = group * PANELS; panel < std::min((group + 1) * PANELS, panels); ++panel)
                for (int32_t row = 0; row < rows; ++row) {
                    visits[count] = {panel, row};
                    count += open[row] >> group % LANES & 1;
                }
        }
        previews.screen(tail.queries, visits, count, tail.picks, &tail.rests[worker.id * tail.stride]);
    }

    std::vector<int64_t> picked_words(const Tail& tail, int64_t row) const {
        std::vector<int64_t> words;
        words.reserve(WordGroups::SIZE);
        tail.picks.for_each(row, [&](int64_t place) { words.push_back(head.outputs + groups.words[place]); });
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
