// Parallel regions. They run on OpenMP's threads, which torch shares, or in a build without it on pool.h's.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "scratch.h"
#include "simd.h"
#include "waiting.h"

#ifdef _OPENMP
#include <omp.h>
#else
#include "pool.h"
#endif
#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace t2t {

// Denormals cost a hundred cycles each, and saturated gates make many. The mode belongs to a thread, so each sets it.
class FlushToZero {
  public:
    // Writing the mode stalls the processor, so a nested one leaves it alone.
    FlushToZero() : saved(read()) {
        if (~saved & BITS) write(saved | BITS);
    }

    ~FlushToZero() {
        if (~saved & BITS) write(saved);
    }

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
    Barrier* meeting = nullptr;  // only within `parallel`

    Span share(int64_t items) const { return {items * id / count, items * (id + 1) / count}; }
    void barrier() const { meeting->wait(count); }
};

// Calls body(worker) on several threads at once, so that it may use the worker's barrier.
template <class Body>
void parallel(int threads, Body body) {
    Barrier barrier;
    const auto work = [&](int id, int count) {
        const FlushToZero flush;
        body(Worker{id, count, &barrier});
    };
    if (threads == 1) return work(0, 1);
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
    work(omp_get_thread_num(), omp_get_num_threads());
#else
    Pool::shared().run_together(threads, [&](int id) { work(id, threads); });
#endif
}

// The same for a body that needs no barrier. There are always `threads` shares, and one thread may do several: on a
// busy machine, or where OpenMP grants fewer.
template <class Body>
void in_shares(int threads, Body body) {
    const auto work = [&](int id) {
        const FlushToZero flush;
        body(Worker{id, threads});
    };
    if (threads == 1) return work(0);
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (int id = 0; id < threads; ++id) work(id);
#else
    Pool::shared().run_apart(threads, work);
#endif
}

// Items are handed out as threads fall free. Each is computed by one thread, so results do not depend on who took it.
template <class Body>
void parallel_for(int threads, int64_t items, Body body) {
    std::atomic<int64_t> next{0};
    in_shares(items > 1 ? threads : 1, [&](Worker worker) {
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

}  // namespace t2t
