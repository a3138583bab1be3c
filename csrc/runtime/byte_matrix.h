// Attention's keys or values as bytes. Every step reads all of them, and a batch's do not fit the cache in float32.
#pragma once

#include "../ops/cpu/softmax.h"
#include "matrix.h"
#include "tables.h"

namespace t2t {

// Each table has a scale of its own, so that its neighbours make no difference.
class ByteMatrix {
  public:
    // For numbers from -1 to 1, which are then `set`.
    ByteMatrix(int64_t rows, int64_t width, int64_t tables)
        : width(width), bytes(rows * width + LANES), steps(tables, 1.f / 127) {
        std::fill_n(bytes + rows * width, LANES, 0);
    }

    void set(int64_t at, Vec x, int64_t count) const { store_rounded(bytes + at, x * 127.f, count); }

    ByteMatrix(int threads, const Matrix& matrix, const Layout& tables)
        : ByteMatrix(matrix.rows, matrix.width, tables.rows()) {
        parallel_for(threads, tables.rows(), [&](int64_t table, Worker) {
            const Span own{tables.span(table).begin * width, tables.span(table).end * width};
            steps[table] = step_for(matrix.data + own.begin, own.size(), 127);
            const float inverse = 1 / steps[table];
            for (int64_t at = own.begin; at < own.end; at += LANES)
                store_rounded(bytes + at, load(matrix.data + at, own.end - at) * inverse, own.end - at);
        });
    }

    Rows<const int8_t> slice(Span span) const { return {bytes + span.begin * width, span.size(), width}; }
    float step(int64_t table) const { return steps[table]; }

  private:
    static void store_rounded(int8_t* target, Vec x, int64_t count) {
        const IntVec whole = __builtin_convertvector(x + 128.5f, IntVec) - 128;
        const ByteVec narrow = narrowed(whole);
        if (count >= LANES)
            std::memcpy(target, &narrow, LANES);
        else
            std::memcpy(target, &narrow, count);
    }

    int64_t width;
    Scratch<int8_t> bytes;
    std::vector<float> steps;
};

}  // namespace t2t
