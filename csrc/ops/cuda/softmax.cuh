// A softmax's normalisers over one run of scores, taken by a team.
#pragma once

#include "launch.cuh"

namespace t2t {

struct Softmax {
    float peak, total;

    T2T_ANYWHERE float operator()(float score) const { return expf(score - peak) / total; }
};

// `scores.score(item, column)` gives one score.
template <class Scores, class Lanes>
T2T_ANYWHERE Softmax softmax_of(const Scores& scores, int64_t item, int64_t count, Lanes team) {
    float peak = -INFINITY, total = 0;
    for (int64_t column = team.lane; column < count; column += team.size)
        peak = fmaxf(peak, scores.score(item, column));
    peak = team.max(peak);
    // In blocks, so that the sum's error does not grow with the count.
    const int64_t block = 128 * team.size;
    for (int64_t first = 0; first < count; first += block) {
        float sum = 0;
        for (int64_t column = first + team.lane; column < first + block && column < count; column += team.size)
            sum += expf(scores.score(item, column) - peak);
        total += sum;
    }
    return {peak, team.sum(total)};
}

}  // namespace t2t
