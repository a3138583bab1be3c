// Keeping the best few of many scored ids, and sets of ids as bits.
#pragma once

#include <cstdint>
#include <limits>

namespace t2t {

constexpr float LOWEST = std::numeric_limits<float>::lowest();

struct Candidate {
    float score;
    int64_t id;
};

// The lower id wins a tie, so that a result does not depend on the order in which candidates come.
inline bool better(Candidate a, Candidate b) { return a.score > b.score || (a.score == b.score && a.id < b.id); }

// The best candidates so far, best first, in memory that the caller owns. It takes neither -inf nor NaN.
struct Shortlist {
    Candidate* items;
    int64_t room, size = 0;

    Candidate* begin() const { return items; }
    Candidate* end() const { return items + size; }
    float floor() const { return size < room ? LOWEST : items[room - 1].score; }

    void offer(Candidate candidate) {
        if (size < room ? !(candidate.score >= LOWEST) : !better(candidate, items[room - 1])) return;
        int64_t place = size < room ? size++ : room - 1;
        for (; place > 0 && better(candidate, items[place - 1]); --place) items[place] = items[place - 1];
        items[place] = candidate;
    }
};

inline int64_t bytes_for(int64_t bits) { return (bits + 7) / 8; }
inline bool has_bit(const uint8_t* bits, int64_t id) { return bits[id / 8] >> id % 8 & 1; }
inline void set_bit(uint8_t* bits, int64_t id) { bits[id / 8] |= 1 << id % 8; }

}  // namespace t2t
