"""Plans and grants are those of the release, since hosts on two versions may have to agree."""

import pytest

from support import released, results


@pytest.mark.parametrize("name", ["plans", "replays", "inventories"])
def test_results_are_unchanged(name):
    assert getattr(results, name)() == released(name)
