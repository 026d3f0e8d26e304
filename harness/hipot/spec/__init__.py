"""The spec format: a YAML file that says what one paper printed and claims, and what we assume.

A spec is data. `loader.load_spec` turns its files into a validated `schema.Spec`, or refuses them
with the file and line of each mistake. The modules, in the order in which a spec passes them:

- `document` reads YAML, keeping each key's line and each number's digits.
- `loader` finds a spec, joins its included files and applies its assumptions.
- `table` fills in pasted and CSV tables, and `format_1` upgrades the older format.
- `schema` defines the whole, from the blocks in `claims`, `equations`, `experiments` and `table`.
  Those share the field types in `fields`, and `validation` words their errors.
- `references` checks that every name refers to something.
- `scope` turns a loaded spec's tables and numbers into the values that its formulas see.

The language of those formulas is `hipot.formula`.
"""
