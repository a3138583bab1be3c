// The CPU kernels as a Python module. Each instruction set gets a module of its own from this one source, so the
// linker can never hand a wide copy of an inline function to a machine that lacks its instructions.
#include <pybind11/stl.h>

#include "additive_scores.h"
#include "arguments.h"
#include "coarse_to_fine.h"
#include "dual_attention.h"
#include "field_gated_lstm.h"
#include "linear_cross_entropy.h"
#include "packed_lstm.h"
#include "processor.h"
#include "screened_top_k.h"

namespace t2t {

PackedLayer pack_layer(Dense exact, bool int8) { return {exact, int8 ? Precision::INT8 : Precision::FLOAT32}; }

ScreenedLayer screen_layer(Dense exact, Dense projection, Dense preview, const float* margins, bool int8) {
    return {exact, {projection, preview, margins}, int8 ? Precision::INT8 : Precision::FLOAT32};
}

}  // namespace t2t

#define EXPOSE(kernel, parameters) t2t::expose(module, #kernel, &t2t::kernel, parameters)
#define EXPOSE_BOTH(kernel, parameters)                                               \
    t2t::expose(module, #kernel, &t2t::kernel<t2t::Float32>, "products " parameters); \
    t2t::expose(module, #kernel "_bfloat16", &t2t::kernel<t2t::BFloat16>, "products " parameters)

PYBIND11_MODULE(T2T_MODULE, module) {
    pybind11::class_<t2t::PackedLayer>(module, "PackedLayer", pybind11::module_local());
    pybind11::class_<t2t::ScreenedLayer>(module, "ScreenedLayer", pybind11::module_local());
    pybind11::class_<t2t::PackedLstm>(module, "PackedLstm", pybind11::module_local());
    module.def("instruction_sets", &t2t::instruction_sets);
    module.def("instruction_set", &t2t::instruction_set);
    module.def("int8_instructions", &t2t::int8_instructions);
    module.def("bfloat16_choice", &t2t::bfloat16_choice);
    module.def("bfloat16_instructions", &t2t::bfloat16_instructions);
    EXPOSE(field_gated_cell_forward, "threads rows hidden gates field_gates cell new_hidden new_cell");
    EXPOSE(field_gated_cell_backward,
           "threads rows hidden gates field_gates cell grad_new_hidden grad_new_cell grad_gates grad_field_gates "
           "grad_cell");
    EXPOSE_BOTH(
        field_gated_lstm_forward,
        "threads layout hidden gates field_gates weight first_hidden first_cell states last_hidden last_cell cells "
        "activations");
    EXPOSE_BOTH(field_gated_lstm_backward,
                "threads layout hidden field_gates weight first_hidden first_cell states cells activations grad_states "
                "grad_gates grad_field_gates grad_hidden grad_cell previous_states");
    EXPOSE_BOTH(lstm_layer_forward,
                "threads steps sizes weights inputs first_hidden first_cell states last_hidden last_cell activations "
                "cells previous_states unprojected");
    EXPOSE_BOTH(
        lstm_layer_backward,
        "threads steps sizes weights inputs first_hidden first_cell activations cells previous_states unprojected "
        "grad_states grad_inputs grad_hidden grad_cell gradients");
    EXPOSE(dual_attention_forward,
           "threads text table width field_width value_width scale queries keys field_queries field_keys values "
           "context weights");
    EXPOSE(dual_attention_backward,
           "threads text table width field_width value_width scale queries keys field_queries field_keys values "
           "weights grad_context grad_weights grad_queries grad_keys grad_field_queries grad_field_keys grad_values");
    EXPOSE(additive_scores_forward, "threads text table width queries keys vector scores");
    EXPOSE(additive_scores_backward,
           "threads text table width queries keys vector grad_scores grad_queries grad_keys grad_vectors");
    EXPOSE(coarse_to_fine_forward,
           "threads text table records record_tokens width within_records word_scores record_scores values context "
           "weights");
    EXPOSE(coarse_to_fine_backward,
           "threads text table records record_tokens width within_records word_scores record_scores values weights "
           "grad_context grad_weights grad_word_scores grad_record_scores grad_values");
    EXPOSE_BOTH(linear_cross_entropy_forward,
                "threads tokens size words filled hidden weight bias targets losses logits normalisers");
    EXPOSE_BOTH(linear_cross_entropy_backward,
                "threads tokens size words filled hidden weight targets logits normalisers grad_losses grad_hidden "
                "grad_weight grad_bias");
    EXPOSE_BOTH(linear_forward, "threads rows depth columns left right bias squash out");
    EXPOSE_BOTH(linear_backward,
                "threads rows depth columns inputs weight squashed upstream grad_inputs grad_weight grad_bias");
    EXPOSE(clipped_adam, "threads parameters most_norm rate mean_decay square_decay epsilon step");
    EXPOSE(pack_layer, "exact int8");
    EXPOSE(screen_layer, "exact projection preview margins int8");
    EXPOSE(packed_linear, "threads layer rows inputs squash backwards out");
    EXPOSE(pack_lstm, "sizes weights int8");
    EXPOSE(packed_lstm, "threads lstm steps backwards inputs hidden cell states");
    EXPOSE(linear_top_k, "threads exact layer rows hidden k banned width chosen scores words chosen_scores");
    EXPOSE(screened_top_k,
           "threads layer rows hidden k banned width chosen beam_ids beam_scores scores words chosen_scores");
}
