"""Arrays as columns, tables as matrices, and named tensors."""
