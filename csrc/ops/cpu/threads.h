// Parallel regions, and the scratch memory that they work in.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <new>

#include "simd.h"

#ifdef _OPENMP
#include <omp.h>
#endif
#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace t2t {

// Denormals cost a hundred cycles each, and saturated gates make many. The mode belongs to a thread, so each sets it.
class FlushToZero {
  public:
    FlushToZero() : saved(read()) { write(saved | BITS); }
    ~FlushToZero() { write(saved); }

  private:
#if defined(__SSE__)
    static constexpr uint64_t BITS = 0x8040;
    static uint64_t read() { return _mm_getcsr(); }
    static void write(uint64_t mode) { _mm_setcsr(unsigned(mode)); }
#elif defined(__aarch64__)
    static constexpr uint64_t BITS = 1 << 24;
    static uint64_t read() {
        uint64_t mode;
        asm volatile("mrs %0, fpcr" : "=r"(mode));
        return mode;
    }
    static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
    static constexpr uint64_t BITS = 0;
    static uint64_t read() { return 0; }
    static void write(uint64_t) {}
#endif
    uint64_t saved;
};

struct Span {
    int64_t begin, end;
    int64_t size() const { return end - begin; }
};

struct Worker {
    int id, count;

    Span share(int64_t items) const { return {items * id / count, items * (id + 1) / count}; }

    void barrier() const {
#pragma omp barrier
    }
};

template <class Body>
void parallel(int threads, Body body) {
#pragma omp parallel num_threads(threads)
    {
        FlushToZero flush;
#ifdef _OPENMP
        body(Worker{omp_get_thread_num(), omp_get_num_threads()});
#else
        body(Worker{0, 1});
#endif
    }
}

// Items are handed out as threads fall free. Each is computed by one thread, so results do not depend on who took it.
template <class Body>
void parallel_for(int threads, int64_t items, Body body) {
    std::atomic<int64_t> next{0};
    parallel(items > 1 ? threads : 1, [&](Worker worker) {
        for (int64_t item; (item = next.fetch_add(1, std::memory_order_relaxed)) < items;) body(item, worker);
    });
}

// Calls body on each piece of a span, in pieces as even as whole units allow.
template <class Body>
void in_blocks(Span span, int64_t most, int64_t unit, Body body) {
    if (span.size() <= 0) return;
    const int64_t size = ceil_div(ceil_div(span.size(), ceil_div(span.size(), most)), unit) * unit;
    for (int64_t begin = span.begin; begin < span.end; begin += size)
        body(Span{begin, std::min(begin + size, span.end)});
}

// Calls body(item, the next item). A thread that sweeps its panels in alternating directions starts each time on those
// that are still in its cache, even where they overflow it.
template <class Body>
void sweep(Span items, bool backwards, Body body) {
    const auto at = [&](int64_t turn) { return backwards ? items.end - 1 - turn : items.begin + turn; };
    for (int64_t turn = 0; turn < items.size(); ++turn) body(at(turn), at(std::min(turn + 1, items.size() - 1)));
}

// Uninitialised and aligned to a cache line. Allocate outside parallel regions, which an exception cannot leave.
template <class T = float>
class Scratch {
  public:
    explicit Scratch(int64_t count) : data(static_cast<T*>(::operator new(count * sizeof(T), LINE))) {}
    Scratch(const Scratch&) = delete;
    ~Scratch() { ::operator delete(data, LINE); }
    operator T*() const { return data; }

  private:
    static constexpr std::align_val_t LINE{64};
    T* data;
};

}  // namespace t2t
