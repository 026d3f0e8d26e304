import gc
import time
from concurrent.futures import ThreadPoolExecutor

from hipot.parsing import parse


def test_threads_parse_while_the_collector_hands_over_between_them():
    def hand_over(*_):
        time.sleep(0)

    def at_depth(depth):
        return at_depth(depth - 1) if depth else len(parse("x = [[1, f(2)]]\n" * 300).body)

    gc.callbacks.append(hand_over)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(at_depth, range(16))) == [300] * 16
    finally:
        gc.callbacks.remove(hand_over)
