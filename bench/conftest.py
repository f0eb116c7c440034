"""Times our call and its peers in alternate rounds, and prints each ratio."""

import statistics
import time

import pytest

import meshwright as mw
from racing import duration

RESULTS = []


@pytest.fixture
def race(benchmark):
    """Return race(work, ours, *peers). Check the answers before calling it."""

    def run(work, ours, *peers, rounds=21):
        peers = [peer for peer in peers if peer]
        calls = [_calls_per_round(contender) for contender in (ours, *(p.call for p in peers))]
        times = [[] for _ in peers]

        def time_peers():
            for peer, count, samples in zip(peers, calls[1:], times, strict=True):
                peer.call()  # Whoever ran last has the caches, so each contender warms its own.
                samples.append(_time(peer.call, count))
            ours()

        benchmark.pedantic(ours, teardown=time_peers, rounds=rounds, iterations=calls[0])
        own = benchmark.stats.stats.data
        for peer, samples in zip(peers, times, strict=True):
            del samples[len(own) :]  # The fixture may add a call that it does not time.
            speedup = statistics.median(p / o for p, o in zip(samples, own, strict=True))
            benchmark.extra_info[peer.name] = speedup
            our_time, their_time = (duration(statistics.median(t)) for t in (own, samples))
            RESULTS.append((work, our_time, peer.name, their_time, peer.result(speedup)))

    return run


@pytest.fixture
def report():
    """Return report(work, measured), for a figure that is not a race."""
    return lambda work, measured: RESULTS.append((work, "", "", "", measured))


@pytest.fixture(params=[1, 2])
def threads(request):
    """Allow one thread, then two. The value is the words that say which."""
    mw.set_max_threads(request.param)
    yield ", two threads" if request.param == 2 else ""
    mw.set_max_threads(1)


def _time(call, count):
    start = time.perf_counter()
    for _ in range(count):
        call()
    return (time.perf_counter() - start) / count


def _calls_per_round(call):
    call()
    return max(1, round(0.005 / _time(call, 1)))


def pytest_terminal_summary(terminalreporter):
    header = ("Work", "Ours", "Against", "Theirs", "Result")
    terminalreporter.section("ratios")
    for cells in (header, ("---",) * len(header), *RESULTS):
        terminalreporter.line(f"| {' | '.join(cells)} |")
