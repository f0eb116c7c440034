import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import meshwright as mw
from meshwright.runtime import CustomDevice, DeviceHandler, LocalSystem, Op, ParallelDevice, Tensor
from support import outcome, refused

TASK = "/job:w/replica:0/task:0/device:"
REQUESTS = [None, TASK + "TPU:0", TASK + "A:0", TASK + "B:0"]


class Recorder(CustomDevice):
    def __init__(self, letter):
        super().__init__(f"{TASK}{letter}:0")
        self.letter, self.copies = letter, []

    def execute(self, op):
        return self.letter

    def copy_to(self, tensor):
        return Tensor(tensor, self)

    def copy_from(self, tensor, target):
        self.copies.append(target)
        return Tensor(tensor.value, target)


@pytest.fixture
def trio():
    handler, a, b = DeviceHandler([TASK + "TPU:0"]), Recorder("A"), Recorder("B")
    handler.register(a)
    handler.register(b)
    return handler, a, b


# Inputs are p, a or b for where they are, in upper case for a resource.
@pytest.mark.parametrize(
    ("input_lists", "hook", "row"),
    [
        ("p P pP", None, "physical physical A B"),
        ("a pa ap aa", None, "A copy A B"),
        ("A pA aAP Ap", None, "A A A A"),
        ("Pa aP PA", None, "copy copy A B"),
        ("ab Ab bpa", None, "error error error error"),
        ("ab", lambda op: True, "error error error error"),
        ("a Pa A", lambda op: True, "A A A A"),
        ("a A pA", lambda op: False, "copy copy A B"),
        ("a", lambda op: 1 / 0, "A copy A B"),
    ],
)
def test_every_cell_of_the_pinning_table(trio, input_lists, hook, row):
    handler, a, b = trio
    a.shall_pin = hook
    places = {"p": TASK + "TPU:0", "a": a, "b": b}
    for letters, (request, want) in itertools.product(
        input_lists.split(), zip(REQUESTS, row.split(), strict=True)
    ):
        a.copies.clear()
        inputs = [Tensor(1, places[letter.lower()], letter.isupper()) for letter in letters]
        op = Op("add", lambda *values: "copy" if a.copies else "physical", inputs, request)
        found = outcome(lambda op=op: handler.execute(op))
        assert found == ({"error": "mixed_custom_devices"} if want == "error" else want)


def test_registry(trio):
    handler, a, _ = trio
    for name, kind in (
        ("/device:X:0", "device_not_full"),
        (a.name, "already_exists"),
        (TASK + "TPU:0", "already_exists"),
    ):
        other = Recorder("X")
        other.name = name
        with refused(kind):
            handler.register(other)
    assert (handler.find(a.name), handler.find("/device:A:0")) == (a, None)
    with refused("unimplemented"):
        a.pack([1])
    handler.clear()
    assert handler.find(a.name) is None


def test_copies(trio):
    handler, a, b = trio
    on_a = Tensor(3, a)
    assert handler.execute(Op("mul", int.__mul__, [on_a, on_a], "/device:TPU:1")) == 9
    assert a.copies == ["/device:TPU:1"] * 2
    assert handler.copy(on_a, b.name).value is handler.copy(on_a, a.name).value is on_a
    assert handler.copy(on_a, "/cpu:0").device == handler.copy(3, "/cpu:0").device == "/cpu:0"


@pytest.fixture
def systems():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(LocalSystem(mw.topology("v5e-8"), host)) for host in range(2)]


@pytest.fixture
def device(systems):
    return ParallelDevice(TASK + "PARALLEL:0", systems)


def test_parallel_values(device):
    ranks = device.pack(np.arange(8))
    assert device.unpack(device.execute(Op("add", np.add, [ranks, 10]))) == list(range(10, 18))
    assert device.unpack(device.all_reduce(ranks, np.maximum)) == [7] * 8
    twice = Op("twice", lambda r: device.all_reduce(device.all_reduce(r) + r), [ranks])
    with ThreadPoolExecutor(4) as threads:
        assert {t.value for t in threads.map(device.execute, [twice] * 20)} == {(8 * 28 + 28,) * 8}
    first, second, *_ = device.unpack(device.replicate(np.zeros(2)))
    assert not np.shares_memory(first, second)
    for components, kind in (([1] * 7, "bad_components"), ([1] * 7 + [1.0], "mixed_components")):
        with refused(kind):
            device.pack(components)
    with refused("unimplemented", "unpack"):
        device.copy_from(ranks, "/cpu:0")


@pytest.mark.parametrize(
    ("odd_one_out", "message"),
    [
        (lambda device: 1 / 0, "core 5: ZeroDivisionError"),
        (lambda device: None, "without joining"),
        (lambda device: device.all_reduce(np.zeros(2)), "component 5"),
        (lambda device: device.execute(Op("inner", int)), "inside another"),
    ],
)
def test_one_cores_failure_is_an_error_and_no_deadlock(device, odd_one_out, message):
    ranks = device.pack(np.arange(8))
    with refused("core_failed", message):
        device.execute(
            Op("op", lambda r: odd_one_out(device) if r == 5 else device.all_reduce(r), [ranks])
        )
    assert device.unpack(device.all_reduce(ranks)) == [28] * 8


def test_a_host_that_closes_frees_the_others(systems, device):
    blocked, waiting = threading.Event(), threading.Barrier(8)
    mw.runtime.NodeContext(0, systems[1]).executor.submit(blocked.wait)
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(
            device.execute, Op("op", lambda: (waiting.wait(), device.all_reduce(1)))
        )
        waiting.wait()
        systems[1].close_host()
        error = result.exception(timeout=30)
        blocked.set()
    assert error.__cause__.kind == "host_closed"
