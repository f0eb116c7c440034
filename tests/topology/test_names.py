import pickle

import meshwright as mw
from support import cases, outcome, refused

parse = mw.DeviceName.parse


def fields(name):
    return [name.job, name.replica, name.task, name.type, name.id]


@cases("device_names", "parse")
def test_parse(case, want):
    def described():
        name = parse(case["name"])
        assert pickle.loads(pickle.dumps(name)) == name
        split = name.split() and list(name.split())
        return {
            "fields": fields(name),
            "string": str(name),
            "host": str(name.host()),
            "split": split,
        }

    local = outcome(lambda: fields(mw.DeviceName.parse_local(case["name"])))
    assert want == {
        **outcome(described),
        "is_tpu": mw.is_tpu_device(case["name"]),
        "local": local if isinstance(local, list) else None,
    }


@cases("device_names", "pair")
def test_pair(case, want):
    a, b = parse(case["a"]), parse(case["b"])
    assert want == {
        "is_specification": a.matches(b),
        "is_complete_specification": a.matches(b) if b.is_full else None,
        "compatible": a.is_compatible_with(b),
        "same_address_space": a.same_address_space(b),
        "different_address_space": a.different_address_space(b),
        "less": a < b,
        "merge": outcome(lambda: fields(a.merge(b))),
        "merge_soft": outcome(lambda: fields(a.merge(b, "unset"))),
        "merge_override": outcome(lambda: fields(a.merge(b, "override"))),
        "merge_unset": fields(a.with_defaults(b)),
        "overlay": fields(b.with_defaults(a)),
    }


@cases("device_names", "canonicalize")
def test_canonicalize(case, want):
    assert outcome(lambda: {"string": mw.canonical_device_name(case["name"], case["base"])}) == want


@cases("device_names", "alias")
def test_alias(case, want):
    index = case["core"]
    assert {"core": mw.logical_core_alias(index), "host": mw.logical_host_alias(index)} == want


def test_physical_device_name_gets_the_right_spelling():
    with refused("bad_device_name", "/device:GPU:0"):
        parse("/physical_device:GPU:0")


def test_parts_must_be_printable():
    assert hash(mw.DeviceName("w", task=1)) == hash(parse("/task:01/job:w"))
    for parts in ({"job": "a/b"}, {"type": ""}, {"task": -1}):
        with refused("bad_device_name"):
            mw.DeviceName(**parts)


def test_attribute_names():
    assert mw.TPU_REPLICATED_HOST == "TPU_REPLICATED_HOST"
    assert mw.NUM_CORES_PER_REPLICA_ATTR == "num_cores_per_replica"
    assert (mw.TOPOLOGY_ATTR, mw.DEVICE_ASSIGNMENT_ATTR) == ("topology", "device_assignment")
