"""Compiles a script so that it reports its values as it runs, and lets its loops be cut short.

The compiled code calls four functions, which `running` installs as built-ins. Each is the method of
the `Recorder` that has its name. Line numbers stay as they are, and no file is changed.
"""

import ast
import re
from types import CodeType
from typing import Iterable, Iterator, List, Set, Union

NOTE_VALUE, NOTE_ARGUMENT = "_hipot_note_value", "_hipot_note_argument"
LIMIT_EPOCHS, SUBTRACT = "_hipot_limit_epochs", "_hipot_subtract"

_COMPILER = re.compile(r"jit|function|vectorize|script|compile")
"""Part of the name of a decorator that compiles a function, which could then not report."""
_AVERAGE = re.compile(r"(nan)?(mean|median|sum)|average|norm")
_NAME_OF_AN_ERROR = re.compile(r"err|resid", re.IGNORECASE)

_Assignment = Union[ast.Assign, ast.AugAssign, ast.AnnAssign]


def _statement(source: str, location: ast.AST) -> ast.Expr:
    """Parse a call as a statement, and give all its nodes the line and column of another node."""
    statement = ast.parse(source).body[0]
    assert isinstance(statement, ast.Expr)
    for node in ast.walk(statement):
        ast.copy_location(node, location)
    return statement


def _call(source: str, location: ast.AST, *more_arguments: ast.expr) -> ast.Call:
    """Parse a call, place it at another node's line, and append expressions to its arguments."""
    call = _statement(source, location).value
    assert isinstance(call, ast.Call)
    call.args.extend(more_arguments)
    return call


def _changed_names(target: ast.AST) -> Iterator[str]:
    """Yield the variables that assigning to a target changes: `frame` for `frame.loc[0, "x"]`.

    Of attributes, only those of `self` count, and are named as in `self.x`.
    """
    if isinstance(target, ast.Name):
        yield target.id
    elif isinstance(target, (ast.Tuple, ast.List)):
        for item in target.elts:
            yield from _changed_names(item)
    elif isinstance(target, ast.Subscript):
        indexed = target.value
        if isinstance(indexed, ast.Attribute) and indexed.attr.endswith("loc"):
            indexed = indexed.value
        yield from _changed_names(indexed)
    elif isinstance(target, ast.Attribute) and getattr(target.value, "id", "") == "self":
        yield "self." + target.attr


def _assigned_names(assignment: _Assignment) -> List[str]:
    """Return the variables that an assignment statement changes."""
    targets = assignment.targets if isinstance(assignment, ast.Assign) else [assignment.target]
    return [name for target in targets for name in _changed_names(target)]


def called_name(call: ast.Call) -> str:
    """Return the last part of the name of a called function, such as `mean` for `np.mean(x)`."""
    return str(getattr(call.func, "attr", getattr(call.func, "id", "")))


def _picks_best(node: ast.AST) -> bool:
    """Return whether an expression picks one of several candidates, as `argmin(errors)` does.

    `min(errors)` does not, since it gives only the least of some numbers.
    """
    if isinstance(node, ast.Subscript):
        return getattr(getattr(node.value, "func", None), "id", "") in ("min", "sorted")
    if not isinstance(node, ast.Call):
        return False
    name, has_key = called_name(node), any(keyword.arg == "key" for keyword in node.keywords)
    return (name in ("min", "max") and has_key) or name in ("argmin", "idxmin")


def _outermost_subtractions(node: ast.AST) -> Iterator[ast.BinOp]:
    """Yield the subtractions in an expression that lie neither within another nor in an index."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub):
        yield node
    elif isinstance(node, ast.Subscript):
        yield from _outermost_subtractions(node.value)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _outermost_subtractions(child)


class _Rewriter(ast.NodeTransformer):
    """Adds calls of the recorder to the syntax tree of one file, sparing `compiled_functions`."""

    def __init__(self, file: str, compiled_functions: Set[str]) -> None:
        self._file, self._compiled_functions = file, compiled_functions
        self._forecast_errors: Set[ast.AST] = set()
        """The subtractions that may set forecasts against true values."""
        self._choices: Set[ast.AST] = set()
        """The assignments that keep the best candidate so far."""

    def _reports(
        self, names: Iterable[str], statement: ast.stmt, is_choice: bool = False
    ) -> List[ast.stmt]:
        """Return statements that report the values that these variables have after a statement."""
        sites = ((self._file, statement.lineno, name) for name in names)
        return [
            _statement(f"{NOTE_VALUE}({site!r}, {site[2]}, {is_choice})", statement)
            for site in sites
        ]

    def visit_Assign(self, node: _Assignment) -> List[ast.AST]:
        """Follow an assignment with a report of each variable that it changes."""
        if not node.value:
            return [node]
        names = _assigned_names(node)
        is_choice = node in self._choices or any(map(_picks_best, ast.walk(node.value)))
        is_subtraction = isinstance(getattr(node.value, "op", None), ast.Sub)
        if is_subtraction or any(map(_NAME_OF_AN_ERROR.search, names)):
            self._forecast_errors.update(_outermost_subtractions(node.value))
        return [self.generic_visit(node), *self._reports(names, node, is_choice)]

    visit_AugAssign = visit_AnnAssign = visit_Assign

    def visit_Call(self, node: ast.Call) -> ast.AST:
        """Mark the subtractions inside a mean, sum or norm as possible errors of forecasts."""
        if _AVERAGE.fullmatch(called_name(node)):
            self._forecast_errors.update(_outermost_subtractions(node))
        return self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        """Replace a subtraction that may be a forecast's error by a call that reports its sides."""
        self.generic_visit(node)
        if node in self._forecast_errors:
            return _call(f"{SUBTRACT}()", node, node.left, node.right)
        return node

    def visit_If(self, node: ast.If) -> ast.AST:
        """Mark as choices the assignments in `if error < lowest: lowest, best = error, setting`."""
        assignments = [statement for statement in node.body if isinstance(statement, ast.Assign)]
        sides = [getattr(node.test, "left", None), *getattr(node.test, "comparators", ())]
        compared = {getattr(side, "id", None) for side in sides}
        if any(compared.intersection(_assigned_names(statement)) for statement in assignments):
            self._choices.update(assignments)
        return self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> List[ast.AST]:
        """Follow a statement such as `frame.interpolate(inplace=True)` with a report of `frame`."""
        self.generic_visit(node)
        call = node.value
        if (
            isinstance(call, ast.Call)
            and isinstance(call.func, ast.Attribute)
            and any(keyword.arg == "inplace" for keyword in call.keywords)
        ):
            return [node, *self._reports(_changed_names(call.func.value), node)]
        return [node]

    def visit_Return(self, node: ast.Return) -> ast.AST:
        """Make a `return` statement report the value that it returns."""
        if node.value:
            site = self._file, node.lineno, ""
            node.value = _call(f"{NOTE_VALUE}({site!r})", node, self.visit(node.value))
        return node

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """Make a function report its arguments and values, unless Numba or the like compiles it."""
        decorators = map(ast.dump, node.decorator_list)
        if not (any(map(_COMPILER.search, decorators)) or node.name in self._compiled_functions):
            self.generic_visit(node)
            start = 0 if ast.get_docstring(node) is None else 1
            sites = ((self._file, node.lineno, argument.arg) for argument in node.args.args)
            node.body[start:start] = [
                _statement(f"{NOTE_ARGUMENT}({site!r}, {site[2]})", node) for site in sites
            ]
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        """Rewrite a class's methods only: an enumeration's members cannot be read as it is made."""
        node.body = [
            self.visit(statement) if isinstance(statement, ast.FunctionDef) else statement
            for statement in node.body
        ]
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        """Make a loop report its variables, and let the recorder end it if it may count epochs."""
        mentions_epochs = "epoch" in (ast.dump(node.target) + ast.dump(node.iter)).lower()
        if "range'" in ast.dump(node.iter) or mentions_epochs:
            node.iter = _call(f"{LIMIT_EPOCHS}({mentions_epochs})", node, node.iter)
        self.generic_visit(node)
        node.body[:0] = self._reports(_changed_names(node.target), node)
        return node


def compile_reporting(source: Union[str, bytes], file: str) -> CodeType:
    """Compile Python source to code that also reports its values and loops to the recorder."""
    tree = ast.parse(source, file)
    # Numba also compiles functions that are passed to it, as in `njit(f)`.
    compiled_functions = {
        getattr(node.args[0], "id", "")
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and node.args and _COMPILER.search(ast.dump(node.func))
    }
    _Rewriter(file, compiled_functions).visit(tree)
    return compile(tree, file, "exec", dont_inherit=True)
