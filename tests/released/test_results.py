"""Hosts on two versions may have to agree, so results change only on purpose.

Grants are those of the release. A change of plans needs a line in the changelog, and then a new
record: PYTHONPATH=tests python this.py
"""

import json

import pytest

from support import DATA, released, results

PLANS = DATA / "plans.json"


@pytest.mark.parametrize("name", ["replays", "inventories"])
def test_grants_are_unchanged(name):
    assert getattr(results, name)() == released(name)


def test_plans_are_unchanged():
    assert results.plans() == json.loads(PLANS.read_text())


if __name__ == "__main__":
    PLANS.write_text(json.dumps(results.plans(), indent=0, sort_keys=True) + "\n")
