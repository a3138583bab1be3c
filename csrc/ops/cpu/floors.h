// The logit that a word of a screen's tail must reach to matter. kernels/t2t_kernels/screened_top_k/reference.py has
// the formulas.
#pragma once

#include "linear_top_k.h"

namespace t2t {

// Rows as a search's hypotheses. Neighbouring rows with one id form a beam, which keeps only its k best extensions.
struct Beams {
    const int64_t* ids;
    const float* scores;  // if null, each row needs its own k best words
};

// A row's floor is its k-th best logit in the head. In a beam, most rows get only a word or two into the next one, so
// their floors rise to the logit that would do that.
inline std::vector<float> floors_of(const Summaries& head, int64_t rows, int64_t k, Beams beams) {
    constexpr float ALLOWANCE = 1;  // for the log of the tail's mass, which the head's softmax lacks
    std::vector<float> floors(rows), shifts(rows);
    for (int64_t row = 0; row < rows; ++row) floors[row] = std::max(head[row].best[k - 1].score, LOWEST);
    if (!beams.scores || k == 1) return floors;

    const Scratch<Places> places(Shortlist::blocks_for(k));
    for (int64_t first = 0, end = 0; first < rows; first = end) {
        Shortlist kept(places, k);
        for (; end < rows && beams.ids[end] == beams.ids[first]; ++end) {
            const Summary& own = head[end];
            shifts[end] = beams.scores[end] - own.peak - std::log(own.total);
            for (int64_t rank = 0; rank < k && own.best[rank].score + shifts[end] >= kept.floor(); ++rank)
                kept.offer({own.best[rank].score + shifts[end], end * k + rank});
        }
        for (int64_t row = first; row < end; ++row) {
            const float needed = kept[k - 1].score - shifts[row] - ALLOWANCE;
            floors[row] = std::max(floors[row], std::min(needed, head[row].best[0].score));  // which drops a NaN
        }
    }
    return floors;
}

}  // namespace t2t
