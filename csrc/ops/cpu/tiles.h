// The instructions of Intel's matrix unit, and an emulation that lets any machine test the code which uses them.
// A tile is 16 rows of 16 slots. A slot is a sum, or two bfloat16s or four bytes that are neighbours along the depth.
#pragma once

#include <cstdint>
#include <cstring>

#include "processor.h"

namespace t2t::amx {

constexpr int64_t TILE = 16;

// Bytes are unsigned on the left and signed on the right, and their sums are int32.
enum class Operands { BFLOAT16, BYTES };

#ifdef T2T_HAS_NARROW_PRODUCTS
struct Hardware {
    // Before every use, since torch's own kernels shape the same threads' tiles otherwise.
    Hardware() {
        static constexpr struct alignas(64) {
            uint8_t palette = 1, reserved[15] = {};
            uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
            uint8_t rows[16] = {TILE, TILE, TILE, TILE, TILE, TILE, TILE, TILE};
        } shapes{};
        asm volatile("ldtilecfg %0" : : "m"(shapes));
    }

    template <int NUMBER>
    void zero() {
        asm volatile("tilezero %%tmm%c0" : : "i"(NUMBER));
    }

    template <int NUMBER>
    void load(const float* source, int64_t stride) {
        asm volatile("tileloadd (%0,%1,4), %%tmm%c2" : : "r"(source), "r"(stride), "i"(NUMBER) : "memory");
    }

    template <int NUMBER>
    void store(float* target, int64_t stride) {
        asm volatile("tilestored %%tmm%c2, (%0,%1,4)" : : "r"(target), "r"(stride), "i"(NUMBER) : "memory");
    }

    template <Operands OPERANDS, int SUMS, int LEFT, int RIGHT>
    void add_product() {
        if constexpr (OPERANDS == Operands::BYTES)
            asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(SUMS), "i"(LEFT), "i"(RIGHT));
        else
            asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(SUMS), "i"(LEFT), "i"(RIGHT));
    }
};
#endif

// It touches the same memory as the hardware does, so a sanitizer sees a tile that overhangs its buffer.
class Emulation {
  public:
    Emulation() { std::memset(tiles, 0xFF, sizeof tiles); }  // so that a sum that was not zeroed shows

    template <int NUMBER>
    void zero() {
        std::memset(tiles[NUMBER], 0, sizeof tiles[NUMBER]);
    }

    template <int NUMBER>
    void load(const float* source, int64_t stride) {
        for (int row = 0; row < TILE; ++row) std::memcpy(tiles[NUMBER][row], source + row * stride, sizeof(Row));
    }

    template <int NUMBER>
    void store(float* target, int64_t stride) {
        for (int row = 0; row < TILE; ++row) std::memcpy(target + row * stride, tiles[NUMBER][row], sizeof(Row));
    }

    template <Operands OPERANDS, int SUMS, int LEFT, int RIGHT>
    void add_product() {
        multiply<OPERANDS>(tiles[SUMS], tiles[LEFT], tiles[RIGHT]);
    }

  private:
    using Row = uint32_t[TILE];

    template <Operands OPERANDS>
    __attribute__((noinline)) static void multiply(Row* sums, const Row* left, const Row* right) {
        for (int row = 0; row < TILE; ++row)
            for (int k = 0; k < TILE; ++k)
                for (int column = 0; column < TILE; ++column) {
                    uint32_t& sum = sums[row][column];
                    const uint32_t a = left[row][k], b = right[k][column];
                    sum = OPERANDS == Operands::BYTES ? with_bytes(sum, a, b) : with_pairs(sum, a, b);
                }
    }

    template <class To, class From>
    static To same_bits(From from) {
        To to;
        std::memcpy(&to, &from, sizeof to);
        return to;
    }

    static uint32_t with_bytes(uint32_t sum, uint32_t left, uint32_t right) {
        for (int shift = 0; shift < 32; shift += 8) sum += uint8_t(left >> shift) * int8_t(right >> shift);
        return sum;
    }

    static uint32_t with_pairs(uint32_t sum, uint32_t left, uint32_t right) {
        const auto number = [](uint32_t bits) { return same_bits<float>(bits); };
        const float earlier = number(left << 16) * number(right << 16);
        const float later = number(left >> 16 << 16) * number(right >> 16 << 16);
        return same_bits<uint32_t>(number(sum) + earlier + later);
    }

    Row tiles[8][TILE];
};

inline bool has_tiles(Instructions instructions) {
    return instructions == Instructions::AMX || instructions == Instructions::EMULATED_AMX;
}

// Calls body with the unit that the instructions name, ready for use on this thread. A panel of a narrower build holds
// no whole tiles, and so is never given one.
template <class Body>
void with_unit([[maybe_unused]] Instructions instructions, [[maybe_unused]] Body body) {
#ifdef T2T_HAS_NARROW_PRODUCTS
    if (instructions == Instructions::AMX) return body(Hardware());
#endif
    if constexpr (T2T_LANES == TILE) body(Emulation());
}

}  // namespace t2t::amx
