"""HLO in the forms that users hold it, whole and damaged."""

import gzip
import lzma
import re
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import meshwright as mw
from meshwright._base import files
from support import outcome, refused
from support.hlo import module, program_text

TEXT = program_text("handwritten-16")
WANT = mw.read_traffic(TEXT, (4, 4))
SMALL = {"handwritten-16": 16, "kernel-v5e-8": 8, "control-v6e-16": 16, "slices-v5p-2x32": 64}

SAVED = {
    "bytes": TEXT.encode(),
    "marked": TEXT.encode("utf-8-sig"),
    "windows": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "titled": f'My "step {{\n\n{TEXT}'.encode(),
    "fenced": f"```hlo\n{TEXT}```\n".encode(),
    "spaced": TEXT.replace("\n", " \n\n").encode(),
    "indented": TEXT.replace("\n", "\n\t").encode(),
    "bare": TEXT.replace("%", "").rstrip().encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
}


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(form, tmp_path):
    (tmp_path / "step").write_bytes(SAVED[form])
    assert (
        mw.read_traffic(tmp_path / "step", (4, 4)) == mw.read_traffic(SAVED[form], (4, 4)) == WANT
    )


@pytest.mark.parametrize(
    ("hlo", "kind", "advice"),
    [
        ("", "unknown_format", "empty"),
        ("dump/module_0001.txt", "unknown_format", "Path"),
        ("a,b\n1,2\n", "unknown_format", "HloModule"),
        (repr(TEXT), "unknown_format", "quoted"),
        (b"\n\x08jit_step\x12\x04main\x1a\xff\x01", "unknown_format", "binary"),
        ("module @jit_f {\n  func.func public @main() {\n  }\n}", "not_compiled", "compile"),
        (module("%y = f32[8] copy(%x), sharding={replicated}"), "not_compiled", "compile"),
        (TEXT + TEXT, "ambiguous", "several"),
        (TEXT.replace("num_partitions", "replica_count"), "unimplemented", "replica_count=16"),
        (TEXT.replace("ENTRY ", ""), "malformed_hlo", "ENTRY"),
        (TEXT.replace("%step (", "%other ("), "malformed_hlo", "'step' is called, but missing"),
        (TEXT.replace("%again =", "%later ="), "malformed_hlo", "'again', which is missing"),
        (TEXT.replace("%one =", "...\n%one ="), "malformed_hlo", "not an instruction"),
        (TEXT.replace("{{3,2,1,0},", "{{3,2,1,0},{0,1},"), "malformed_hlo", "at most once"),
        (SAVED["xz"][:-20], "malformed_hlo", "compressed"),
        (SAVED["gzip"][:-20], "malformed_hlo", "compressed"),
        (SimpleNamespace(as_text=lambda: None), "unimplemented", "backend"),
        (7, "bad_type", "Compiled"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_foreign_input(hlo, kind, advice):
    with refused(kind, advice):
        mw.read_traffic(hlo, (4, 4))


def test_unpacking_is_bounded(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1 << 20)
    with refused("file_too_large"):
        mw.read_traffic(gzip.compress(bytes(1 << 22)), (4,))


@pytest.mark.parametrize("name", ["handwritten-16", "kernel-v5e-8"])
def test_every_cut_is_refused(name):
    text = program_text(name).strip()
    for at in range(1, len(text)):
        for part in (text[:at], text[at:]):
            with pytest.raises(mw.FormatError):
                mw.read_traffic(part, [SMALL[name]])


PIECES = st.sampled_from([*'{}()[]",=%\n \\0-x\xe9\ud800', "", "ROOT ", "ENTRY ", "9" * 30])


@settings(max_examples=300)
@given(st.sampled_from(sorted(SMALL)), st.randoms(), st.lists(PIECES, min_size=1, max_size=3))
def test_damaged_text_is_read_or_refused(name, random, pieces):
    text = program_text(name)
    near = [found.start() for found in re.finditer("all-|while|_xla_|constant|compare", text)]
    for piece in pieces:
        at = random.choice(near) + random.randrange(-40, 120)
        text = text[:at] + piece + text[at + random.randrange(4) :]
    assert isinstance(outcome(lambda: mw.read_traffic(text, [SMALL[name]])), mw.Traffic | dict)


@pytest.mark.parametrize(
    "piece", ["a", " ", "a ", "(", ") ", "[", "{}", "/*", "1,", "calls=", "\n"]
)
def test_long_lines_take_linear_time(piece):
    filler = piece * 100_000
    lines = [
        filler,
        f"%y = {filler} all-gather(%x)",
        f"%y = {filler} all-gather-start(%x)",
        f"%y = f32[8] all-reduce({filler})",
        f"%y = f32[8] all-reduce(%x), replica_groups={{{filler}}}",
        f"%y = f32[8] all-reduce(%x), replica_groups=mesh[{filler}] {{}}",
        f"%y = f32[8] sort(%x), x{filler}",
    ]
    start = time.process_time()
    for text in (filler, f"meshwright.\n{filler}", *map(module, lines)):
        outcome(lambda text=text: mw.read_traffic(text, (4,)))
    assert time.process_time() - start < 10


def test_a_dump_folder(tmp_path):
    def dump(name, text):
        (tmp_path / name).write_text(text)

    with refused("unknown_format", "xla_dump_to"):
        mw.read_traffic(tmp_path, (4, 4))
    dump("module_0.jit_ones.cpu_after_optimizations.txt", module(partitions=16))
    assert mw.read_traffic(tmp_path, (4, 4)).collectives == ()
    dump("module_1.jit_half.cpu_after_optimizations.txt", program_text("kernel-v5e-8"))
    with refused("mesh_size_mismatch", "no module"):
        mw.read_traffic(tmp_path, (4, 4))
    dump("module_2.jit_step.before_optimizations.txt", "?")
    dump("module_2.jit_step.cpu_after_optimizations-buffer-assignment.txt", "?")
    dump("module_2.jit_step.cpu_after_optimizations.txt", TEXT)
    dump("module_3.jit_step.cpu_after_optimizations.txt", TEXT)
    assert mw.read_traffic(tmp_path, (4, 4)) == WANT
    dump("module_4.jit_eval.after_optimizations.txt", program_text("types-v5e-16"))
    with refused("ambiguous", "module_2.jit_step.*module_4.jit_eval"):
        mw.read_traffic(tmp_path, (4, 4))
    dump("module_4.jit_eval.after_optimizations.txt", TEXT[:-9])
    with refused("malformed_hlo", "module_4.*cut short"):
        mw.read_traffic(tmp_path, (4, 4))


def test_a_missing_file(tmp_path):
    with refused("file_error"):
        mw.read_traffic(tmp_path / "absent.hlo", (4,))
