import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from itertools import count, islice

import pytest
from gated import visitors, wait_at
from lab import eventually
from servers import worker_processes

from pretextlab import progress
from pretextlab.errors import InputError
from pretextlab.execution.cluster import DaskBackend
from pretextlab.execution.local import LOCAL
from pretextlab.execution.stopping import StoppedError, stops
from pretextlab.execution.threads import cores
from pretextlab.store.store import Store


def test_results_come_in_order_with_their_progress():
    events = []
    with progress.listening(events.append):
        assert list(LOCAL.map(str, range(20), "Spelling")) == list(map(str, range(20)))
    assert events[-1] == progress.Advance("Spelling", 20, 20)


def test_items_are_drawn_only_a_little_ahead_of_their_results():
    items = count()
    assert list(islice(LOCAL.map(abs, items, "Counting"), 3)) == [0, 1, 2]
    assert next(items) <= 3 + 2 * cores()


def test_a_piece_may_map_pieces_of_its_own():
    def row(size):
        return sum(LOCAL.map(abs, range(size), "Inner"))

    assert list(LOCAL.map(row, range(12), "Outer")) == [sum(range(size)) for size in range(12)]


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_merging_keeps_the_order_of_the_items(size):
    joined = LOCAL.reduce(lambda item: [item], list.__iadd__, range(size), "Listing")
    assert joined == list(range(size))


@pytest.mark.slow
def test_pieces_go_to_every_worker_outlive_one_and_stop_when_their_step_does(tmp_path):
    def failing(item):
        raise InputError(f"bad {item}")

    def step(function, size=4):
        return DaskBackend(lambda: client).run(
            lambda it: list(it.map(function, range(size), "Pieces"))
        )

    def held_at(name):
        (gate := tmp_path / name).mkdir()
        return gate, partial(step, lambda item: (item, wait_at(gate), cores()))

    with worker_processes(2) as client, ThreadPoolExecutor() as pool:
        with pytest.raises(InputError, match="bad 0"):
            step(failing)

        gate, held = held_at("stopped")
        stop = threading.Event()
        running = pool.submit(copy_context().run, lambda: (stops.set((stop,)), held()))
        eventually(lambda: len(set(visitors(gate))) == 2, 120)
        stop.set()
        assert isinstance(running.exception(), StoppedError)
        eventually(lambda: len(visitors(gate, "left")) == len(visitors(gate)), 60)

        gate, held = held_at("killed")
        running = pool.submit(held)
        eventually(lambda: len(set(visitors(gate))) == 2, 120)
        os.kill(victim := visitors(gate)[0], signal.SIGKILL)
        (gate / "open").touch()
        items, workers, threads = zip(*running.result(), strict=True)
    assert items == (0, 1, 2, 3)
    assert victim not in workers
    assert set(threads) == {1}


@pytest.mark.slow
def test_steps_that_share_a_worker_hear_only_their_own_progress():
    def heard_by(name):
        events = []
        with progress.listening(events.append):
            DaskBackend(lambda: client).run(lambda it: list(it.map(time.sleep, [0.05] * 6, name)))
        return {event.label for event in events if isinstance(event, progress.Advance)}

    with worker_processes(1) as client, ThreadPoolExecutor() as pool:
        assert list(pool.map(heard_by, "abcd")) == [{name} for name in "abcd"]


@pytest.mark.slow
def test_a_step_that_waits_for_an_entry_leaves_the_thread_to_the_step_that_makes_it(tmp_path):
    def build(backend, draft):
        return {"pieces": len(list(backend.map(time.sleep, [0.1] * 6, "Pieces")))}

    def step(_):
        return DaskBackend(lambda: client).run(
            lambda it: Store(str(tmp_path)).make("one", {}, partial(build, it))
        )

    with ThreadPoolExecutor() as pool, worker_processes(1) as client:
        refs = list(pool.map(step, range(3), timeout=120))
    assert sorted(ref.computed for ref in refs) == [False, False, True]
