"""A quick check of a GPU back end against the reference, on the device and in the dtype that are about to be used."""

import torch

from t2t_kernels.parity import assert_parity
from t2t_kernels.problems import SMALL_SIZES, SMALL_SIZES_WITHOUT_GRADIENTS, Problems


def failing_kernel(backend: str, device: torch.device, dtype: torch.dtype) -> str | None:
    matmul = torch.backends.cuda.matmul
    precision = matmul.fp32_precision
    matmul.fp32_precision = "ieee"
    try:
        with torch.inference_mode(False), torch.enable_grad(), torch.autocast(device.type, enabled=False):
            for operator, sizes in (SMALL_SIZES | SMALL_SIZES_WITHOUT_GRADIENTS).items():
                try:
                    assert_parity(getattr(Problems(device, dtype, spare=1), operator)(*sizes), backend)
                except Exception as error:  # a compiler's or a driver's failure is an answer too
                    other = "cuda" if backend == "triton" else "triton"
                    return f"its {operator} kernel failed a check ({error}); try the {other} or reference back end"
    finally:
        matmul.fp32_precision = precision
    return None
