// The CUDA kernels as a Python module. A name ends in the type that the kernel stores.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <string>

#include "../binding.h"
#include "cross_entropy.cuh"
#include "dual_product.cuh"
#include "field_gated_cell.cuh"
#include "field_gated_lstm.cuh"

namespace t2t {

template <>
struct Argument<Queue> {
    static Queue from(py::handle fields) {
        Queue queue;
        read_field(fields, "device", queue.device);
        read_field(fields, "stream", queue.stream);
        return queue;
    }
};

template <class T>
void expose_all(py::module_& module, const std::string& type) {
    expose(module, "cell_forward_" + type, &cell_forward<T>,
           "queue rows hidden gates field_gates cell new_hidden new_cell");
    expose(
        module, "cell_backward_" + type, &cell_backward<T>,
        "queue rows hidden gates field_gates cell grad_new_hidden grad_new_cell grad_gates grad_field_gates grad_cell");
    expose(module, "lstm_step_forward_" + type, &lstm_step_forward<T>,
           "queue rows hidden offsets step gates field_gates sums h c states cells activations");
    expose(module, "lstm_step_backward_" + type, &lstm_step_backward<T>,
           "queue rows hidden offsets step field_gates first_h first_c states cells activations grad_states sums "
           "grad_h grad_c step_grad_gates grad_gates grad_field_gates previous_states");
    expose(module, "cross_entropy_forward_" + type, &cross_entropy_forward<T>,
           "queue tokens stride words logits bias targets losses normalisers");
    expose(module, "cross_entropy_backward_" + type, &cross_entropy_backward<T>,
           "queue tokens stride words logits bias targets normalisers grad_losses grad_logits grad_bias");
}

}  // namespace t2t

PYBIND11_MODULE(_cuda, module) {
    t2t::expose(module, "dual_product_forward_float", &t2t::dual_product_forward,
                "queue rows queries steps table_offsets scale word_scores field_scores gamma");
    t2t::expose(module, "dual_product_backward_float", &t2t::dual_product_backward,
                "queue rows queries steps table_offsets scale gamma grad_gamma grad_scores");
    t2t::expose_all<float>(module, "float");
    t2t::expose_all<__half>(module, "half");
    t2t::expose_all<__nv_bfloat16>(module, "bfloat16");
}
