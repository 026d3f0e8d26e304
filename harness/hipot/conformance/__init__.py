"""Grades code from elsewhere by the property tests of the specs.

The bundled specs test our own implementations, such as an EMD or an LSTM cell. `hipot grade` runs
the same tests on a user's function, and `hipot conformance` on other libraries.

- `interfaces` says what each kind of function is given, and what it must return.
- `isolation` calls the function in a process of its own.
- `grading` runs the properties, and writes a snippet that repeats each failure.
- `outcomes` holds the results as data, and `presentation` puts them into words.
- `libraries` lists the libraries that are graded side by side, and `peers` adapts them.
"""
