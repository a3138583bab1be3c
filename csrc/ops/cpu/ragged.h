// The host's view of a ragged batch: row r is the tokens from offsets[r] to offsets[r + 1] of a flat array.
#pragma once

#include <algorithm>
#include <cstdint>
#include <stdexcept>

namespace t2t {

struct Ragged {
    const int64_t* offsets;
    int64_t rows;
    int64_t steps;     // no row is longer
    int64_t capacity;  // tokens in the flat array, spare ones included

    int64_t length(int64_t row) const { return offsets[row + 1] - offsets[row]; }

    void zero_spare(float* array, int64_t width) const {
        if (array) std::fill(array + offsets[rows] * width, array + capacity * width, 0.f);
    }

    // A layout is valid when built, but its tensors can be written to afterwards, and this costs next to nothing.
    void check() const {
        bool valid = offsets[0] == 0 && offsets[rows] <= capacity;
        for (int64_t row = 0; valid && row < rows; ++row)
            valid = offsets[row] <= offsets[row + 1] && length(row) <= steps;
        if (!valid) throw std::invalid_argument("the layout's offsets do not fit its tensor");
    }
};

}  // namespace t2t
