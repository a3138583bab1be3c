// How one thread waits for another: it spins briefly, and then sleeps.
//
// On an idle machine the wait is over within the spin. On a busy one the other thread may have lost its core, and to
// spin on would only keep this core from whoever could use it.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>

namespace t2t {

constexpr std::chrono::microseconds LONGEST_SPIN{100};  // about twice what a sleep and a wake-up cost

inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

// A condition on atomics. Whoever makes it true calls `notify`.
class Condition {
  public:
    template <class IsTrue>
    void wait(IsTrue is_true) {
        if (is_true()) return;
        const auto deadline = std::chrono::steady_clock::now() + LONGEST_SPIN;
        while (std::chrono::steady_clock::now() < deadline) {
            if (is_true()) return;
            relax();
        }
        std::unique_lock lock(mutex);
        ++sleepers;
        changed.wait(lock, is_true);
        --sleepers;
    }

    void notify() {
        if (!sleepers) return;
        mutex.lock();  // a thread that has counted itself is asleep once this succeeds
        mutex.unlock();
        changed.notify_all();
    }

  private:
    std::mutex mutex;
    std::condition_variable changed;
    std::atomic<int> sleepers{0};
};

class Barrier {
  public:
    void wait(int threads) {
        const unsigned own_round = round;
        if (++arrived < threads) return passed.wait([&] { return round != own_round; });
        arrived = 0;
        ++round;
        passed.notify();
    }

  private:
    std::atomic<int> arrived{0};
    std::atomic<unsigned> round{0};
    Condition passed;
};

}  // namespace t2t
