import threading
import time

import pytest

from featurekit.engines.threads import on_threads, thread_count


@pytest.mark.skipif(thread_count() < 2, reason="needs two threads")
def test_no_call_runs_on_after_another_has_failed():
    both_started, finished = threading.Barrier(2, timeout=30), []

    def work(fails):
        both_started.wait()
        if fails:
            raise KeyError
        time.sleep(0.1)
        finished.append(True)

    with pytest.raises(KeyError):
        on_threads(work, [True, False])
    assert finished == [True]
