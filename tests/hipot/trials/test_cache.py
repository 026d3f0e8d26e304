from dataclasses import replace

import numpy as np
import pytest

from hipot.trials.cache import Cache, pack, with_cache_keys


def key(trial, backend="tensorflow"):
    return next(with_cache_keys([trial], backend)).key


def test_order_labels_and_memory_layout_leave_keys_alone(toy):
    trials = [toy.trial(seed=seed, units=8) for seed in range(3)]
    keys = [keyed_trial.key for keyed_trial in with_cache_keys(trials, "jax")]
    assert [keyed_trial.key for keyed_trial in with_cache_keys(trials[::-1], "jax")] == keys[::-1]
    strided = {"x": np.repeat(np.arange(4.0), 2)[::2]}
    same = replace(trials[0], label="new", cost=9, settings={"seed": 0, "units": 8}, arrays=strided)
    assert key(same, "tensorflow") == keys[0]


def test_seed_task_data_code_and_backend_each_change_the_key(toy):
    trial, x = toy.trial(), np.arange(4.0)
    data = [{"x": x + 1e-12}, {"z": x}, {"x": x.reshape(2, 2)}, {"x": x.view(np.int64)}]
    keys = [
        key(trial),
        key(toy.trial(seed=1)),
        key(toy.trial("lazy")),
        *(key(replace(trial, arrays=arrays)) for arrays in data),
        key(replace(trial, keras=True), "tensorflow"),
        key(replace(trial, keras=True), "jax"),
    ]
    toy.write("helper", "VALUE = 2")
    toy.new_run()
    keys.append(key(trial))
    assert len(set(keys)) == len(keys)


def test_object_arrays_are_refused(toy):
    with pytest.raises(ValueError, match="not objects"):
        key(replace(toy.trial(), arrays={"x": np.array([{}])}))


def test_an_entry_is_a_plain_npz_file(cache):
    arrays = {"file": np.eye(2, dtype="f4"), "text": np.array(["a"]), "one": np.array(3)}
    Cache(cache).store("abc", pack(arrays))
    (path,) = cache.glob("*/*")
    with np.load(path, allow_pickle=False) as by_numpy:
        for loaded in (Cache(cache).load("abc"), by_numpy):
            assert list(loaded) == list(arrays)
            for name, array in arrays.items():
                np.testing.assert_array_equal(loaded[name], array, strict=True)


def test_a_cut_or_a_flipped_bit_never_gives_wrong_outputs(cache):
    entry = pack({"a": np.arange(3.0), "b": np.array(1)})
    Cache(cache).store("abc", entry)
    (path,) = cache.glob("*/*")
    for place in range(0, len(entry), 3):
        path.write_bytes(entry[:place])
        assert Cache(cache).load("abc") is None
        path.write_bytes(entry[:place] + bytes([entry[place] ^ 1]) + entry[place + 1 :])
        loaded = Cache(cache).load("abc")
        assert loaded is None or pack(loaded) == entry
