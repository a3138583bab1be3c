// Working memory.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace t2t {

constexpr size_t CACHE_LINE = 64, HUGE_PAGE = 2 << 20;

// Uninitialised and aligned. Allocate outside OpenMP's parallel regions, which an exception cannot leave.
template <class T = float>
class Scratch {
  public:
    Scratch() = default;

    // A decoding step takes dozens of small buffers, for which glibc's malloc is much quicker than posix_memalign.
    explicit Scratch(int64_t count, size_t alignment = CACHE_LINE) {
        const size_t bytes = count * sizeof(T);
        size_t room = bytes + alignment;
        memory.reset(std::malloc(room));
        void* start = memory.get();
        if (!start || !std::align(alignment, bytes, start, room)) throw std::bad_alloc();
        data = static_cast<T*>(start);
#ifdef __SANITIZE_ADDRESS__
        __asan_poison_memory_region(memory.get(), bytes + alignment);  // or the slack would hide an overrun
        __asan_unpoison_memory_region(data, bytes);
#endif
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

    operator T*() const { return data; }

  private:
    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };
    std::unique_ptr<void, Free> memory;
    T* data = nullptr;
};

}  // namespace t2t
