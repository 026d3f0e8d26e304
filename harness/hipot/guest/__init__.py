"""The code that runs in the same process as other people's, under any Python from 3.6 on.

That interpreter may have no hipot. So these modules import only each other, the standard library
and a NumPy that is already loaded, and they keep to the syntax of 3.6. A `hipot.trials.host.Host`
starts the process, in which this package is named `hipot_guest`. All that passes between the two is
of Python's own types, so that either side can unpickle it.

Two modules serve every command that runs other people's code:

- `serve` is the process's main program. It calls the functions that the host asks for.
- `seeding` seeds the random numbers of Python and of the loaded libraries.

The others run a user's script for `hipot leaks`, whose method `hipot.leaks` explains:

- `running` runs the script once, from a plan to a record. Start reading there.
- `confinement` has Linux keep the script from changing the user's files.
- `paths` notes which files the script reads, and hands it the changed data.
- `rewriting` compiles the script so that it reports the values that it assigns.
- `libraries` intercepts its calls of scikit-learn, XGBoost, Keras and PyTorch.
- `recording` collects what those two report, and ends long training loops early.
"""
