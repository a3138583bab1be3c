// The best few of many scored ids. Whether one gets in, and where, cannot be predicted, so it is done without a branch.
#pragma once

#include "../candidates.h"
#include "simd.h"

namespace t2t {

// LANES places of a list.
struct Places {
    Vec scores = splat(-INFINITE);
    IntVec ids = IntVec{} - 1;
};

// Best first, in memory that the caller owns. It takes neither -inf nor NaN.
class Shortlist {
  public:
    static int64_t blocks_for(int64_t room) { return ceil_div(room, LANES); }

    Shortlist(Places* blocks, int64_t room) : blocks(blocks), room(room) {
        std::fill_n(blocks, blocks_for(room), Places{});
    }

    // An empty place holds -inf and -1.
    Candidate operator[](int64_t rank) const {
        return {blocks[rank / LANES].scores[rank % LANES], blocks[rank / LANES].ids[rank % LANES]};
    }

    float floor() const { return least; }

    int64_t size() const {
        int64_t count = room;
        while (count && (*this)[count - 1].id < 0) --count;
        return count;
    }

    // The sum of exp(score - peak).
    double mass(float peak) const {
        double total = 0;
        for (int64_t block = 0; block < blocks_for(room); ++block) {
            const Vec terms = exp(blocks[block].scores - peak);
            for (int lane = 0; lane < std::min<int64_t>(LANES, room - block * LANES); ++lane) total += terms[lane];
        }
        return total;
    }

    // The lower id wins a tie, so that a result does not depend on the order in which candidates come.
    void offer(Candidate candidate) {
        const Vec score = splat(candidate.score);
        const IntVec id = IntVec{} + int32_t(candidate.id);
        const IntVec one_back = lane_ids() + (LANES - 1);
        Places before{splat(INFINITE)};
        for (Places* block = blocks; block < blocks + blocks_for(room); ++block) {
            const Places own = *block;
            const Places above{shuffle(before.scores, own.scores, one_back),
                               IntVec(shuffle(Vec(before.ids), Vec(own.ids), one_back))};
            const auto beats = [&](const Places& other) {
                return score == other.scores ? id < other.ids : score > other.scores;
            };
            block->scores = beats(own) ? (beats(above) ? above.scores : score) : own.scores;
            block->ids = beats(own) ? (beats(above) ? above.ids : id) : own.ids;
            before = own;
        }
        least = std::max((*this)[room - 1].score, LOWEST);
    }

  private:
    Places* blocks;
    int64_t room;
    float least = LOWEST;
};

}  // namespace t2t
