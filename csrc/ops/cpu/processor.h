// What the processor at hand can run. Only a baseline build may ask, since it runs everywhere.
#pragma once

namespace t2t {

// The widest vectors, in floats, that this processor and operating system support.
inline int widest_lanes() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        return 16;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
    return 4;
}

}  // namespace t2t
