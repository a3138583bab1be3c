"""A GPU's ways of failing, on a CPU. The product knows nothing of this."""
