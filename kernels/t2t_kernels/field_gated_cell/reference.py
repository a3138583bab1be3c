from torch import Tensor


def field_gated_cell(gates: Tensor, cell: Tensor, field_gates: Tensor | None) -> tuple[Tensor, Tensor]:
    """One encoder step (Liu et al. 2018, equations 3 to 7)."""
    i, f, g, o = gates.tensor_split(4, -1)
    cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
    if field_gates is not None:
        field_gate, field_value = field_gates.tensor_split(2, -1)
        cell = cell + field_gate.sigmoid() * field_value.tanh()
    return (o.sigmoid() * cell.tanh()).to(gates.dtype), cell
