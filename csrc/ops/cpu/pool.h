// The threads of a build without OpenMP. Unlike OpenMP's they survive a fork, since the child starts its own.
#pragma once

#include <pthread.h>

#include <exception>
#include <functional>
#include <memory>
#include <thread>
#include <utility>
#include <vector>

#include "waiting.h"

namespace t2t {

class Pool {
  public:
    using Job = std::function<void(int share)>;

    // It is never destroyed, because its threads outlive static destructors, and in a child they are gone.
    static Pool& shared() {
        static Pool* pool = [] {
            pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
            return new Pool;
        }();
        return *pool;
    }

    // Each share gets a thread of its own, so shares may wait for each other.
    void run_together(int shares, const Job& job) {
        const std::lock_guard lock(in_use);
        offer(shares, job);
        attempt(0);
        finish();
    }

    // The caller takes back any share whose thread has not started, so it never waits for one that has no core.
    void run_apart(int shares, const Job& job) {
        const std::unique_lock lock(in_use, std::try_to_lock);
        if (!lock) {  // another caller has the threads
            for (int share = 0; share < shares; ++share) job(share);
            return;
        }
        offer(shares, job);
        attempt(0);
        for (int share = 1; share < shares; ++share) take(*seats[share - 1], share);
        finish();
    }

  private:
    struct alignas(64) Seat {
        std::atomic<bool> offered{false};
        Condition has_offer;
    };

    void offer(int shares, const Job& job) {
        while (int(seats.size()) + 1 < shares) add_thread();
        current = &job;
        unfinished = shares - 1;
        for (int share = 1; share < shares; ++share) {
            seats[share - 1]->offered = true;
            seats[share - 1]->has_offer.notify();
        }
    }

    void add_thread() {
        seats.reserve(seats.size() + 1);  // so that nothing can fail once the thread runs
        auto seat = std::make_unique<Seat>();
        std::thread(&Pool::serve, this, std::ref(*seat), int(seats.size()) + 1).detach();
        seats.push_back(std::move(seat));
    }

    void serve(Seat& seat, int share) {
        for (;;) {
            seat.has_offer.wait([&] { return seat.offered.load(); });
            take(seat, share);
        }
    }

    void take(Seat& seat, int share) {
        if (!seat.offered.exchange(false)) return;
        attempt(share);
        if (--unfinished == 0) all_finished.notify();
    }

    void attempt(int share) {
        try {
            (*current)(share);
        } catch (...) {
            const std::lock_guard lock(reporting);
            failure = std::current_exception();
        }
    }

    void finish() {
        all_finished.wait([&] { return unfinished == 0; });
        if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
    }

    std::mutex in_use, reporting;
    std::vector<std::unique_ptr<Seat>> seats;  // for the shares from 1 on
    const Job* current = nullptr;
    std::atomic<int> unfinished{0};
    Condition all_finished;
    std::exception_ptr failure;
};

}  // namespace t2t
