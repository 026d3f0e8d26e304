r"""The formula language of specs: a formula is parsed once, and evaluated in several ways.

`Formula.parse` turns text into a tree of permitted nodes, and nothing is executed as Python.
`evaluate` walks that tree with an *algebra*, which says what a constant, an operator and a function
mean. The algebra and the values of the names so decide what kind of answer comes out.

>>> from hipot.formula.evaluate import evaluate
>>> from hipot.formula.syntax import Formula
>>> power = Formula.parse("u ** 2 / r")

With the algebra of numbers, floats give a float:

>>> from hipot.formula.numeric import NUMERIC
>>> float(evaluate(power, {"u": 12.0, "r": 4.8}, NUMERIC))
30.0

With the same algebra, numbers that a paper has rounded give a *term*, which holds every value that
their rounding allows. `hipot.rounding` decides claims on such terms.

>>> from hipot.formula.terms import Unknown
>>> from hipot.printed.numbers import parse_printed
>>> printed = {"u": Unknown.of(parse_printed("12.0")), "r": Unknown.of(parse_printed("4.8"))}
>>> [round(end, 2) for end in evaluate(power, printed, NUMERIC).ends]
[29.44, 30.57]

With the algebra of dimensions, units give a unit:

>>> from hipot.formula.units import DIMENSIONS, dimension
>>> evaluate(power, {"u": dimension("kV"), "r": dimension("ohm")}, DIMENSIONS) == dimension("W")
True

With the algebra of identities, symbols give a function that can be compared with another:

>>> from hipot.formula.identities import IDENTITIES, compare_identity, input_symbol
>>> symbols = {name: input_symbol(name, varies=False) for name in "ur"}
>>> left = evaluate(power, symbols, IDENTITIES)
>>> right = evaluate(Formula.parse("(u / r) ** 2 * r"), symbols, IDENTITIES)
>>> compare_identity(left, right, {"u": None, "r": None}).equal
True

Typesetting needs no values, so it walks the tree by itself:

>>> from hipot.formula.latex import to_latex
>>> print(to_latex(power, {"u": "U", "r": "R"}))
\frac{{U}^{2}}{R}

The modules, from the bottom up:

- `syntax` parses, and `budget` limits the work that a spec's formulas may do.
- `operations` defines each elementary operation on numbers and on intervals. `terms` applies them
  to single rounded numbers, and `arrays` to columns.
- `evaluate` walks the tree.
- `functions` and `statistics` hold what a formula may call. A new function goes in one of them.
- `numeric`, `precise`, `units` and `identities` are the algebras, and `latex` typesets.
"""
