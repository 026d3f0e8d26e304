"""Turns whatever holds numbers into rows by columns, with or without NumPy."""

import array
import sys
from typing import Any, Optional, Tuple

Packed = Tuple[int, int, bytes]
"""Rows, columns and doubles: a form that does not depend on anyone's version of NumPy."""

_WIDEST = 64


def as_array(value: Any) -> Any:
    """A copy in doubles, of an array, a tensor, a pandas object or a list; else None."""
    np = sys.modules.get("numpy")
    try:
        if hasattr(value, "select_dtypes"):
            value = (
                value.select_dtypes(["number", "bool"])
                if value.select_dtypes(["number"]).size
                else value
            )
        elif hasattr(value, "detach"):
            value = value.detach().cpu().double().numpy()
        elif hasattr(value, "toarray"):
            value = value.toarray()
        elif isinstance(value, (list, tuple)):
            if not value or isinstance(value[0], (str, dict)):
                return None
            if hasattr(value[0], "detach"):
                value = [as_array(item) for item in value]
        elif not hasattr(value, "shape") or callable(value):
            return None
        if np is None or getattr(getattr(value, "dtype", None), "kind", "f") in "cmMSU":
            return None
        return np.array(value, dtype="float64")
    except Exception:  # It holds something else, or is a symbol of a graph.
        return None


def as_rows(value: Any) -> Any:
    """With the first axis as rows. The several inputs of a network stand side by side."""
    np = sys.modules.get("numpy")
    found = as_array(value)
    if np is None or found is None or not found.size:
        return None
    return found.reshape(len(found) if found.ndim else 1, -1)


def side_by_side(value: Any) -> Any:
    """`as_rows`, where a list or a dictionary holds the several inputs or outputs of a network."""
    parts = list(value.values()) if isinstance(value, dict) else value
    if not (isinstance(parts, (list, tuple)) and parts and getattr(parts[0], "ndim", 0) >= 1):
        return as_rows(value)
    tables = [table for table in map(as_rows, parts) if table is not None]
    tables = [table for table in tables if len(table) == len(tables[0])]
    return sys.modules["numpy"].hstack(tables) if tables else None


def narrowed(table: Any, widest: int = _WIDEST) -> Any:
    """The first and last columns of a wide table, and some between."""
    if table is None or table.shape[1] <= widest:
        return table
    np, width, edge = sys.modules["numpy"], table.shape[1], widest // 4
    between = np.linspace(edge, width - edge - 1, widest - 2 * edge).astype(int)
    return table[:, np.r_[:edge, between, width - edge : width]]


def thinned(table: Any) -> Any:
    """The ends of a long table, and its mean between. A script may fit thousands of times."""
    if len(table) <= 130:
        return table
    return sys.modules["numpy"].vstack([table[:64], table.mean(axis=0), table[-64:]])


def packed(table: Any) -> Optional[Packed]:
    return None if table is None else (table.shape[0], table.shape[1], table.tobytes())


def packed_variable(value: Any, longest_first: bool) -> Optional[Packed]:
    """With `longest_first`, modes by samples become samples by modes."""
    if "numpy" not in sys.modules:
        try:
            rows = [row if isinstance(row, (list, tuple)) else [row] for row in value[:]]
            flat = array.array("d", (number for row in rows for number in row))
        except (TypeError, KeyError):
            return None
        even = isinstance(value, (list, tuple)) and len(set(map(len, rows))) == 1
        return (len(rows), len(rows[0]), flat.tobytes()) if even else None
    found = as_array(value)
    if found is None or found.size < 2:
        return None
    found = found.squeeze()
    if longest_first:
        found = found.swapaxes(0, found.shape.index(max(found.shape)))
    return packed(narrowed(found.reshape(len(found), -1), 16))


def linear_stand_in(X: Any, y: Any) -> Any:
    """A function that forecasts as ridge regression would, for a model that is slow to train."""
    np = sys.modules["numpy"]
    X, y = np.nan_to_num(X), np.nan_to_num(y)
    centre, scale = X.mean(axis=0), X.std(axis=0)
    scale[scale == 0] = 1
    Z = (X - centre) / scale
    weights = np.linalg.solve(Z.T @ Z + 1e-3 * len(Z) * np.eye(Z.shape[1]), Z.T @ y)
    return lambda rows: ((np.nan_to_num(rows) - centre) / scale) @ weights + y.mean(axis=0)
