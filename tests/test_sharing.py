"""Jobs that take turns at the cores, and share passes."""

import threading
import time

import pytest

from model.tuned.sharing import Cores, Pass, holding
from model.tuned.threads import Lanes, Offered


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def run_together(jobs):
    """On one core, which is held until every job waits for it."""
    cores, futures = Cores(1), []
    with Lanes(len(jobs), cores) as lanes, holding(cores):
        for job in jobs:
            futures.append(lanes.submit(job))
            wait_for(lambda: len(cores._ready) == len(futures))
    return futures


def recording(passes, patience=0.0):
    return Pass(lambda inputs, _: passes.append(list(inputs)) or [100 // number for number in inputs], patience)


def test_jobs_that_wait_together_share_a_pass_and_each_gets_its_own_output():
    passes = []
    divide = recording(passes)
    futures = run_together([lambda number=number: divide(number) for number in (1, 2, 4)])
    assert [future.result() for future in futures] == [100, 50, 25]
    assert passes == [[1, 2, 4]]


def test_a_patient_pass_lets_others_go_first_and_gathers_their_jobs():
    passes = []
    large, small = recording(passes, patience=3600), recording(passes)
    run_together([lambda: large(1), lambda: large(small(2))])
    assert passes == [[2], [1, 50]]


def test_a_pass_that_is_due_is_not_put_off_by_a_stream_of_others():
    done = threading.Event()
    large, small = Pass(lambda inputs, _: [done.set()], 0.01), Pass(lambda inputs, _: inputs, 0)
    run_together([lambda: large(None), lambda: wait_for(lambda: small(done.is_set()))])[1].result()
    assert done.is_set()


def test_a_failure_in_a_shared_pass_falls_on_its_own_job_alone():
    divide = recording([])
    first, failed, last = run_together([lambda number=number: divide(number) for number in (1, 0, 4)])
    assert (first.result(), last.result()) == (100, 25)
    with pytest.raises(ZeroDivisionError):
        failed.result()


def test_no_more_run_at_once_than_there_are_cores_and_failures_return_theirs():
    running, counts, cores = {}, [], Cores(2)

    def work(inputs, helped=False):
        running[threading.get_ident()] = 1 + helped
        time.sleep(0.0005)
        counts.append(sum(list(running.values())))
        del running[threading.get_ident()]
        return inputs

    passes = [Pass(work, patience, takes_help=True) for patience in (0, 0.001, 0.01)]

    def job(number):
        for shared in passes[number % 3 :]:
            assert shared(work(number)) == number
        return 1 / (number % 5)

    with Lanes(8, cores) as lanes:
        futures = [lanes.submit(job, number) for number in range(60)]
    assert [type(future.exception()) for future in futures] == [ZeroDivisionError, *[type(None)] * 4] * 12
    assert max(counts) <= 2
    assert cores._free == 2


def test_a_job_that_waits_for_offered_work_lends_it_the_only_core():
    cores = Cores(1)

    def job():
        offered = Offered(threading.get_ident)
        wait_for(lambda: cores._ready)
        return offered.result() != threading.get_ident()

    with Lanes(2, cores) as lanes:
        assert lanes.submit(job).result(60)


@pytest.mark.parametrize(("count", "takes_help", "helped"), [(2, True, True), (2, False, False), (1, True, False)])
def test_a_pass_is_helped_only_by_an_idle_core(count, takes_help, helped):
    shared = Pass(lambda _, helped: [helped], 0, takes_help)
    with holding(Cores(count)):
        assert [shared(None), shared(None)] == [helped, helped]
