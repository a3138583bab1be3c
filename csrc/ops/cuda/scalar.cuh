// One unit's activations, on the device or the host.
#pragma once

#include <cmath>

#define T2T_ANYWHERE __host__ __device__ inline

namespace t2t {

T2T_ANYWHERE float sigmoid(float x) { return 1.f / (1.f + expf(-x)); }
T2T_ANYWHERE float tanh(float x) { return tanhf(x); }

}  // namespace t2t
