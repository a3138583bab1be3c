// Scored ids, and sets of ids as bits.
#pragma once

#include <cstdint>
#include <limits>

namespace t2t {

constexpr float LOWEST = std::numeric_limits<float>::lowest();

struct Candidate {
    float score;
    int64_t id;
};

inline int64_t bytes_for(int64_t bits) { return (bits + 7) / 8; }
inline bool has_bit(const uint8_t* bits, int64_t id) { return bits[id / 8] >> id % 8 & 1; }
inline void set_bit(uint8_t* bits, int64_t id) { bits[id / 8] |= 1 << id % 8; }
inline void clear_bit(uint8_t* bits, int64_t id) { bits[id / 8] &= ~(1 << id % 8); }

}  // namespace t2t
