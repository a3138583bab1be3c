// The CPU kernels as a Python module. Each instruction set gets a module of its own from this one source, so the
// linker can never hand a wide copy of an inline function to a machine that lacks its instructions.
#include "arguments.h"
#include "linear_cross_entropy.h"

namespace t2t {

int lanes() { return LANES; }

// The widest vectors, in floats, that this processor and operating system can run.
int widest_lanes() {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        return 16;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return 8;
#endif
    return 4;
}

}  // namespace t2t

PYBIND11_MODULE(T2T_MODULE, module) {
    T2T_EXPOSE(module, lanes);
    T2T_EXPOSE(module, widest_lanes);
    T2T_EXPOSE(module, field_gated_cell_forward);
    T2T_EXPOSE(module, field_gated_cell_backward);
    T2T_EXPOSE(module, field_gated_lstm_forward);
    T2T_EXPOSE(module, field_gated_lstm_backward);
    T2T_EXPOSE(module, dual_attention_forward);
    T2T_EXPOSE(module, dual_attention_backward);
    T2T_EXPOSE(module, additive_scores_forward);
    T2T_EXPOSE(module, additive_scores_backward);
    T2T_EXPOSE(module, coarse_to_fine_forward);
    T2T_EXPOSE(module, coarse_to_fine_backward);
    T2T_EXPOSE(module, linear_cross_entropy_forward);
    T2T_EXPOSE(module, linear_cross_entropy_backward);
    T2T_EXPOSE(module, linear_forward);
    T2T_EXPOSE(module, clipped_adam);
    T2T_EXPOSE(module, packed_linear);
    T2T_EXPOSE(module, packed_lstm);
    T2T_EXPOSE(module, linear_top_k);
    T2T_EXPOSE(module, beam_search);
    T2T_EXPOSE(module, decode);
}
