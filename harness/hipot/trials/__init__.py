"""Runs slow work once: on worker processes or a cluster, with its results kept in a cache.

A *trial* is one call of a pure function on JSON settings and arrays, such as training one network
with one seed. This package knows nothing of what trials compute.

- `trial`: `Trial`, and the `TrialRunner` to which experiments and checks hand their trials.
- `runner`: the runner of `hipot run`, which asks the cache first and then a worker.
- `cache`: a trial's key, made from its inputs and its code, and the files of stored outputs.
- `workers`: the pool of worker processes on this machine, and the progress meter.
- `worker_process`: what runs inside each of those processes.
- `cluster`: the same workers, reached through Dask.
- `host`: one child process that calls functions on request. A worker is one.
"""
