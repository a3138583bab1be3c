// The CUDA kernels as a Python module. A name ends in the type that the kernel stores.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <string>
#include <utility>

#include "../binding.h"
#include "cross_entropy.cuh"
#include "dual_product.cuh"
#include "field_gated_cell.cuh"

namespace t2t {

template <>
struct Argument<Queue> {
    using Python = std::pair<int, uintptr_t>;
    static Queue convert(Python queue) { return {queue.first, reinterpret_cast<cudaStream_t>(queue.second)}; }
};

template <class T>
void expose_all(pybind11::module_& module, const std::string& type) {
    expose(module, ("cell_forward_" + type).c_str(), &cell_forward<T>);
    expose(module, ("cell_backward_" + type).c_str(), &cell_backward<T>);
    expose(module, ("cross_entropy_forward_" + type).c_str(), &cross_entropy_forward<T>);
    expose(module, ("cross_entropy_backward_" + type).c_str(), &cross_entropy_backward<T>);
}

}  // namespace t2t

PYBIND11_MODULE(_cuda, module) {
    t2t::expose(module, "dual_product_forward_float", &t2t::dual_product_forward);
    t2t::expose(module, "dual_product_backward_float", &t2t::dual_product_backward);
    t2t::expose_all<float>(module, "float");
    t2t::expose_all<__half>(module, "half");
    t2t::expose_all<__nv_bfloat16>(module, "bfloat16");
}
