"""The run as a whole, where no command shows what it does."""

import threading
import time

import pytest

from hipot.errors import InputError
from hipot.grading import pipeline


def test_no_work_goes_on_after_a_run_is_refused(monkeypatch):
    refused, finished = threading.Event(), []

    def refuse(*_):
        refused.set()
        raise InputError("The data is faulty.")

    def test_slowly(*_):
        refused.wait()
        time.sleep(0.2)
        finished.append(True)

    monkeypatch.setattr(pipeline, "run_with_variants", refuse)
    monkeypatch.setattr(pipeline, "_test_properties", test_slowly)
    with pytest.raises(InputError, match="faulty"):
        pipeline.grade(pipeline.load_specs(["anfis-paper-life"]))
    assert finished
