"""Runs the PTX that Triton compiles for a GPU, in NumPy. It needs T2T_PTX=1, since Triton's interpreter must be off."""
