// Running a body over many items. A body is written for a team of lanes, so the host can run it as a team of one.
#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <stdexcept>
#include <string>

#include "scalar.cuh"

namespace t2t {

struct Queue {
    int device;  // negative for the host
    cudaStream_t stream;
};

template <int SIZE>
struct Team {
    static_assert(SIZE == 1 || SIZE == 32, "a team is a thread or a warp");
    static constexpr int size = SIZE;
    int lane;

    // Butterflies, so that every lane ends with the same bits.
    T2T_ANYWHERE float sum(float x) const {
        for (int half = SIZE / 2; half > 0; half /= 2) x += exchange(x, half);
        return x;
    }

    T2T_ANYWHERE float max(float x) const {
        for (int half = SIZE / 2; half > 0; half /= 2) x = fmaxf(x, exchange(x, half));
        return x;
    }

    T2T_ANYWHERE static float exchange(float x, int distance) {
#ifdef __CUDA_ARCH__
        return __shfl_xor_sync(0xffffffff, x, distance);
#else
        return x;
#endif
    }
};

constexpr int THREAD = 1, WARP = 32, BLOCK = 128;

template <int SIZE, class Body>
__global__ void __launch_bounds__(BLOCK) run_items(int64_t items, Body body) {
    const int64_t item = (int64_t(blockIdx.x) * BLOCK + threadIdx.x) / SIZE;
    if (item < items) body(item, Team<SIZE>{int(threadIdx.x % SIZE)});  // a warp stays or leaves as one
}

inline void check(cudaError_t status) {
    if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

template <int SIZE, class Body>
void for_each(Queue queue, int64_t items, Body body) {
    if (queue.device < 0) {
        for (int64_t item = 0; item < items; ++item) body(item, Team<THREAD>{0});
    } else if (items > 0) {
        check(cudaSetDevice(queue.device));
        run_items<SIZE><<<unsigned((items * SIZE + BLOCK - 1) / BLOCK), BLOCK, 0, queue.stream>>>(items, body);
        check(cudaGetLastError());
    }
}

}  // namespace t2t
