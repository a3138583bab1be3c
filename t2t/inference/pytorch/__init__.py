"""Generation on PyTorch: for GPUs, other back ends, subclasses and the comparison systems."""
