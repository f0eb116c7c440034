import os
import statistics
import subprocess
import sys

import meshwright as mw
from meshwright.allocation.replay import replay
from meshwright.allocation.trace import Job
from support import ROOT, traces


def test_the_tuning_tool_measures_what_the_allocator_does():
    def utilisation(seed):
        jobs = [Job(a, d, tuple(s)) for a, d, *s in traces.generate("v5p", 600, 1.2, seed, 512)]
        result = replay(mw.Allocator(mw.topology("v5p:16x20x28"), "box"), jobs)
        return result.utilisation(result.last_arrival)

    command = [sys.executable, ROOT / "tools/tune_box_weights.py", "600"]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    _, unchanged, *changed = subprocess.check_output(command, env=env, text=True).splitlines()
    assert unchanged.split()[1] == f"{statistics.mean(map(utilisation, range(6))):.1%}"
    assert len({line.split()[-1] for line in changed}) > 3
