"""Compiles a script so that it reports what it assigns, and lets its loops be cut short.

Line numbers stay as they are, and no file is changed.
"""

import ast
import re
from typing import Any, Iterator, List, Set

SAW, GIVEN, LOOP, ERROR = "_hipot_saw", "_hipot_given", "_hipot_loop", "_hipot_error"
_COMPILED = re.compile(r"jit|function|vectorize|script|compile")
_AVERAGES = re.compile(r"(nan)?(mean|median|sum)|average|norm")
_ERRORS = re.compile(r"err|resid", re.IGNORECASE)


def _parsed(template: str, at: ast.AST) -> Any:
    statement = ast.parse(template).body[0]
    for node in ast.walk(statement):
        ast.copy_location(node, at)
    return statement


def _names(target: ast.AST) -> Iterator[str]:
    """What an assignment changes: `frame` in `frame["x"] = ...`, and `self.x` as it stands."""
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, (ast.Tuple, ast.List)):
        for item in target.elts:
            yield from _names(item)
    elif isinstance(target, ast.Subscript):
        indexer = isinstance(target.value, ast.Attribute) and target.value.attr.endswith("loc")
        yield from _names(target.value.value if indexer else target.value)  # type: ignore
    elif isinstance(target, ast.Attribute) and getattr(target.value, "id", "") == "self":
        yield "self." + target.attr


def _assigned(node: Any) -> Iterator[str]:
    targets = getattr(node, "targets", None) or [node.target]
    return (name for target in targets for name in _names(target))


def _called(node: Any) -> str:
    function = getattr(node, "func", None)
    return str(getattr(function, "attr", getattr(function, "id", "")))


def _picks(node: Any) -> bool:
    """Whether an expression takes the best of several, as opposed to the least of some numbers."""
    if isinstance(node, ast.Subscript):
        return getattr(getattr(node.value, "func", None), "id", "") in ("min", "sorted")
    name = _called(node)
    by_key = name in ("min", "max") and any(keyword.arg == "key" for keyword in node.keywords)
    return by_key or name in ("argmin", "idxmin")


def _mark_errors(node: Any) -> None:
    """The outermost differences in a formula. Those in an index are of positions."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        node.is_error = True  # type: ignore[attr-defined]
    else:
        for child in (
            [node.value] if isinstance(node, ast.Subscript) else ast.iter_child_nodes(node)
        ):
            _mark_errors(child)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, compiled: Set[str]) -> None:
        self.file, self.compiled = file, compiled

    def _reports(self, names: Iterator[str], at: Any, picked: bool = False) -> List[ast.AST]:
        sites = ((self.file, at.lineno, name) for name in names)
        return [_parsed(f"{SAW}({site!r}, {site[2]}, {picked})", at) for site in sites]

    def visit_Assign(self, node: Any) -> List[ast.AST]:
        if not node.value:
            return [node]
        picked = getattr(node, "picked", False) or any(map(_picks, ast.walk(node.value)))
        is_difference = isinstance(getattr(node.value, "op", None), ast.Sub)
        if is_difference or any(map(_ERRORS.search, _assigned(node))):
            _mark_errors(node.value)
        return [self.generic_visit(node), *self._reports(_assigned(node), node, picked)]

    def visit_Call(self, node: Any) -> ast.AST:
        if _AVERAGES.fullmatch(_called(node)):
            _mark_errors(node)
        return self.generic_visit(node)

    def visit_BinOp(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        if not getattr(node, "is_error", False):
            return node  # type: ignore[no-any-return]
        call = _parsed(f"{ERROR}()", node).value
        call.args = [node.left, node.right]
        return call  # type: ignore[no-any-return]

    def visit_If(self, node: Any) -> ast.AST:
        """As in `if error < lowest: lowest, setting = error, this`."""
        body = [statement for statement in node.body if isinstance(statement, ast.Assign)]
        sides = [getattr(node.test, "left", None), *getattr(node.test, "comparators", ())]
        records = {getattr(side, "id", None) for side in sides} & {
            n for s in body for n in _assigned(s)
        }
        for statement in body:
            statement.picked = bool(records)  # type: ignore[attr-defined]
        return self.generic_visit(node)

    visit_AugAssign = visit_AnnAssign = visit_Assign

    def visit_Expr(self, node: Any) -> List[ast.AST]:
        """Such as `frame.interpolate(inplace=True)`."""
        self.generic_visit(node)
        if any(keyword.arg == "inplace" for keyword in getattr(node.value, "keywords", ())):
            return [node, *self._reports(_names(getattr(node.value.func, "value", node)), node)]
        return [node]

    def visit_Return(self, node: Any) -> ast.AST:
        if node.value:
            call = _parsed(f"{SAW}({(self.file, node.lineno, '')!r})", node).value
            call.args.append(self.visit(node.value))
            node.value = call
        return node  # type: ignore[no-any-return]

    def visit_FunctionDef(self, node: Any) -> ast.AST:
        decorated = any(_COMPILED.search(ast.dump(one)) for one in node.decorator_list)
        if not (decorated or node.name in self.compiled):
            self.generic_visit(node)
            at = int(ast.get_docstring(node) is not None)
            sites = ((self.file, node.lineno, one.arg) for one in node.args.args)
            node.body[at:at] = [_parsed(f"{GIVEN}({site!r}, {site[2]})", node) for site in sites]
        return node  # type: ignore[no-any-return]

    def visit_ClassDef(self, node: Any) -> ast.AST:
        """Only its methods: an enumeration does not let its members be read while it is made."""
        node.body = [self.visit(s) if isinstance(s, ast.FunctionDef) else s for s in node.body]
        return node  # type: ignore[no-any-return]

    def visit_For(self, node: Any) -> ast.AST:
        named = "epoch" in (ast.dump(node.target) + ast.dump(node.iter)).lower()
        if "range'" in ast.dump(node.iter) or named:
            call = _parsed(f"{LOOP}({named})", node).value
            call.args.append(node.iter)
            node.iter = call
        self.generic_visit(node)
        node.body[:0] = self._reports(_names(node.target), node)
        return node  # type: ignore[no-any-return]


def compiled(source: Any, file: str) -> Any:
    tree = ast.parse(source, file)
    # Numba also compiles functions that are passed to it, as in `njit(f)`.
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call) and node.args)
    passed = {getattr(c.args[0], "id", "") for c in calls if _COMPILED.search(ast.dump(c.func))}
    return compile(_Rewriter(file, passed).visit(tree), file, "exec", dont_inherit=True)
