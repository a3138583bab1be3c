"""Table-to-text generation on fused kernels."""
