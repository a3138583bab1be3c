// The runtime as a Python module, built once for each instruction set. It needs NumPy, and nothing of torch or OpenMP.
#include <pybind11/functional.h>

#include "../ops/cpu/processor.h"
#include "arguments.h"
#include "counts.h"
#include "model.h"

namespace t2t {

using namespace pybind11::literals;

template <class Work>
auto without_the_gil(Work work) {
    const py::gil_scoped_release release;
    return work();
}

py::list as_python(const std::vector<Texts>& found) {
    py::list tables;
    for (const Texts& texts : found) {
        py::list hypotheses;
        for (const Text& text : texts)
            hypotheses.append(py::dict("ids"_a = text.ids, "sources"_a = text.sources,
                                       "log_probability"_a = text.log_probability, "rules"_a = text.rules,
                                       "ended"_a = text.ended));
        tables.append(hypotheses);
    }
    return tables;
}

const std::map<std::string, Precision> PRECISIONS{
    {"fp32", Precision::FLOAT32}, {"bf16", Precision::BFLOAT16}, {"int8", Precision::INT8}};

// A model, with the arrays that it points into.
class PythonModel {
  public:
    PythonModel(const py::dict& architecture, std::map<std::string, Array<float>> tensors, const std::string& precision)
        : arrays(std::move(tensors)) {
        std::map<std::string, Tensor> views;
        for (const auto& [name, array] : arrays)
            views[name] = {array.data(), Shape(array.shape(), array.shape() + array.ndim())};
        Weights weights(std::move(views), PRECISIONS.at(precision));
        model.emplace(read_architecture(architecture), weights);
    }

    bool is_small() const { return model->is_small(); }

    py::list search(const py::dict& given_tables, const py::dict& given_rules, int threads, int64_t batch_size) const {
        const Tables tables = read_tables(given_tables);
        const Rules rules = read_rules(given_rules, tables);
        require(rules.words == model->architecture.word_count, "the rules are for another vocabulary");
        require(rules.copying == model->architecture.copying, "the rules and the model disagree on copying");
        require(threads > 0 && batch_size > 0, "threads and batch_size must be positive");
        return as_python(without_the_gil([&] { return model->search(threads, tables, rules, batch_size); }));
    }

    std::vector<HeatMaps> heat_maps(const py::dict& given_table, const Ids& text) const {
        const Tables table = read_tables(given_table);
        require(table.count() == 1, "heat maps are for one table");
        return without_the_gil([&] { return model->heat_maps(table, text); });
    }

    Array<float> label_scores(const py::dict& given_tables, int threads) const {
        const Tables tables = read_tables(given_tables);
        require(threads > 0, "threads must be positive");
        const Matrix scores = without_the_gil([&] { return model->label_scores(threads, tables); });
        return Array<float>({scores.rows, scores.width}, scores[0]);
    }

  private:
    const std::map<std::string, Array<float>> arrays;
    std::optional<Model> model;
};

// For a model whose step runs in Python. The reply has `steps` columns for the cells.
py::list search_with(const std::function<void(int64_t, Array<int64_t>)>& step, const py::dict& given_tables,
                     const py::dict& given_rules, const py::dict& request, const py::dict& reply, int64_t steps) {
    Tables tables = read_tables(given_tables);
    require(steps >= tables.tokens.steps, "the reply is narrower than a table");
    tables.tokens.steps = steps;
    const Rules rules = read_rules(given_rules, tables);
    BeamSearch search(rules, tables, read_request(request, tables, rules), read_reply(reply, tables, rules));
    const Ids& changed = search.changed_bytes();
    return as_python(search.run([&](int64_t rows) { step(rows, Array<int64_t>(changed.size(), changed.data())); }));
}

// Each plan's derivations, the cheapest first, as pairs of rules and cost.
py::list search_by_counts(const py::dict& fields, int64_t plans, int64_t beam) {
    require(plans >= 0 && beam > 0, "the number of plans and the beam are out of range");
    const Grammar grammar = read_grammar(fields, plans, std::numeric_limits<int64_t>::max());
    py::list found;
    for (int64_t plan = 0; plan < plans; ++plan) {
        py::list own;
        for (const auto& [rules, cost] : without_the_gil([&] { return CountSearch(grammar, plan, beam).run(); }))
            own.append(py::make_tuple(rules, cost));
        found.append(own);
    }
    return found;
}

}  // namespace t2t

PYBIND11_MODULE(T2T_MODULE, module) {
    using namespace t2t;
    module.def("instruction_set", &instruction_set);
    module.def("instructions_for",
               [](const std::string& precision) { return instructions_for(PRECISIONS.at(precision)); });
    module.def("search_with", &search_with, "step"_a, py::kw_only(), "tables"_a, "rules"_a, "request"_a, "reply"_a,
               "steps"_a);
    module.def("search_by_counts", &search_by_counts, "grammar"_a, py::kw_only(), "plans"_a, "beam"_a);
    py::class_<PythonModel>(module, "Model", py::module_local())
        .def(py::init<const py::dict&, std::map<std::string, Array<float>>, const std::string&>(), py::kw_only(),
             "architecture"_a, "tensors"_a, "precision"_a)
        .def_property_readonly("is_small", &PythonModel::is_small)
        .def("search", &PythonModel::search, py::kw_only(), "tables"_a, "rules"_a, "threads"_a, "batch_size"_a)
        .def("heat_maps", &PythonModel::heat_maps, py::kw_only(), "table"_a, "text"_a)
        .def("label_scores", &PythonModel::label_scores, py::kw_only(), "tables"_a, "threads"_a);
}
