// Exposes a kernel to Python, which passes each array as its address. The GIL is released for the call.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>

namespace t2t {

template <class T>
struct Argument {
    using Python = T;
    static T convert(T value) { return value; }
};

template <class T>
struct Argument<T*> {
    using Python = uintptr_t;
    static T* convert(uintptr_t address) { return reinterpret_cast<T*>(address); }
};

template <class Result, class... Parameters>
void expose(pybind11::module_& module, const char* name, Result (*kernel)(Parameters...)) {
    module.def(
        name,
        [kernel](typename Argument<Parameters>::Python... arguments) {
            return kernel(Argument<Parameters>::convert(arguments)...);
        },
        pybind11::call_guard<pybind11::gil_scoped_release>());
}

}  // namespace t2t

#define T2T_EXPOSE(module, kernel) t2t::expose(module, #kernel, &t2t::kernel)
