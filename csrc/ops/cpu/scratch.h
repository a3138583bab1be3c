// Working memory.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace t2t {

constexpr size_t CACHE_LINE = 64, HUGE_PAGE = 2 << 20;

// Uninitialised and aligned. Allocate outside OpenMP's parallel regions, which an exception cannot leave.
template <class T = float>
class Scratch {
  public:
    Scratch() = default;

    explicit Scratch(int64_t count, size_t alignment = CACHE_LINE) {
        void* memory;
        if (posix_memalign(&memory, alignment, count * sizeof(T))) throw std::bad_alloc();
        data.reset(static_cast<T*>(memory));
    }

    // For what is swept again and again. Small pages would stop the processor's prefetcher every 4 KB.
    static Scratch in_huge_pages(int64_t count) {
        if (count * sizeof(T) < HUGE_PAGE) return Scratch(count);
        Scratch scratch(count, HUGE_PAGE);
#ifdef MADV_HUGEPAGE
        madvise(scratch, count * sizeof(T), MADV_HUGEPAGE);
#endif
        return scratch;
    }

    operator T*() const { return data.get(); }

  private:
    struct Free {
        void operator()(T* memory) const { std::free(memory); }
    };
    std::unique_ptr<T, Free> data;
};

}  // namespace t2t
