"""The recorded programs, and small modules written for one test."""

import functools
import lzma

from . import DATA


def program_path(name):
    return DATA / "programs" / f"{name}.hlo.xz"


@functools.cache
def program_text(name):
    return lzma.decompress(program_path(name).read_bytes()).decode()


def mesh_of(answer):
    return dict(zip(answer["axis_names"], answer["shape"], strict=True))


def computation(name, *lines):
    """Its parameter is %x, of 32 bytes."""
    body = "".join(f"  {line}\n" for line in ("%x = f32[8]{0} parameter(0)", *lines))
    return f"{name} (x: f32[8]) -> f32[8] {{\n{body}}}\n\n"


def module(*lines, before="", partitions=4):
    head = f"HloModule test, num_partitions={partitions}\n\n"
    return head + before + computation("ENTRY %main", *lines)
