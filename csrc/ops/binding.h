// Exposes a kernel to Python, which passes every argument by name and each array as its address.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace t2t {

namespace py = pybind11;

// How a Python value becomes a T. A structure gets a specialisation that reads a dictionary of its fields.
template <class T>
struct Argument {
    static T from(py::handle value) { return value.cast<T>(); }
};

template <class T>
struct Argument<T*> {
    static T* from(py::handle address) { return reinterpret_cast<T*>(address.cast<uintptr_t>()); }
};

// An object that Python holds.
template <class T>
struct Argument<const T&> {
    static const T& from(py::handle object) { return object.cast<const T&>(); }
};

template <class T>
struct Argument<std::vector<T>> {
    static std::vector<T> from(py::handle items) {
        std::vector<T> converted;
        for (py::handle item : items) converted.push_back(Argument<T>::from(item));
        return converted;
    }
};

template <class T>
void read_field(py::handle fields, const char* name, T& target) {
    target = Argument<T>::from(fields[name]);
}

template <class Result, class... Parameters, size_t... INDEX>
Result call_by_name(Result (*kernel)(Parameters...), const py::list& names, const py::kwargs& given,
                    std::index_sequence<INDEX...>) {
    if (given.size() != names.size()) throw py::type_error("the kernel takes " + std::string(py::str(names)));
    std::tuple<Parameters...> arguments{Argument<Parameters>::from(given[names[INDEX]])...};
    const py::gil_scoped_release release;
    return std::apply(kernel, arguments);
}

// `parameters` names the kernel's parameters in their order, with spaces between.
template <class Result, class... Parameters>
void expose(py::module_& module, const std::string& name, Result (*kernel)(Parameters...), const char* parameters) {
    const py::list names = py::str(parameters).attr("split")();
    if (names.size() != sizeof...(Parameters)) throw py::import_error(name + " has other parameters than are named");
    module.def(name.c_str(), [kernel, names](const py::kwargs& given) {
        return call_by_name(kernel, names, given, std::index_sequence_for<Parameters...>{});
    });
}

}  // namespace t2t
