"""What a picture of a plan shows, read back from its figure."""

import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import meshwright as mw
from meshwright.render import Picture, draw_plan, links
from meshwright.render.view import View, view_including

SVG = "{http://www.w3.org/2000/svg}"


def draw(name, mesh, slices=1, **options):
    job = mw.topology(name, num_slices=slices) if slices > 1 else mw.topology(name)
    return draw_plan(mw.plan_mesh(job, mesh, **options))


def lines(picture):
    return [text.get_text() for text in picture._figure.axes[0].texts]


def words(picture):
    return " ".join(lines(picture))


def marks(picture, gid):
    (found,) = picture._figure.findobj(lambda artist: artist.get_gid() == gid)
    return found


def pixels(picture):
    png = picture._repr_png_()
    assert png.startswith(b"\x89PNG")
    return int.from_bytes(png[16:20]), int.from_bytes(png[20:24])


def assert_text_is_apart_and_on_the_page(picture):
    figure = picture._figure
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in figure.axes[0].texts]
    for number, box in enumerate(boxes):
        assert all(figure.bbox.contains(*corner) for corner in box.corners())
        assert not box.count_overlaps(boxes[:number]), lines(picture)[number]


@pytest.mark.parametrize(
    ("job", "title"),
    [
        (mw.topology("v5e-1"), "v5e 1x1: 1 chip, 1 device, 1 host"),
        (mw.topology("tpu7x-128"), "tpu7x 4x4x4: 64 chips, 128 devices, 16 hosts"),
        (mw.topology("v5p:4x4x8_twisted"), "v5p 4x4x8 twisted: 128 chips, 128 devices, 32 hosts"),
        (mw.topology("v5e-16", num_slices=2), "2 slices of v5e 4x4: 32 chips, 32 devices, 8 hosts"),
        (mw.Topology((2, 2), chips_per_host_bounds=(1, 2)), "slice 2x2: 4 chips, 4 devices, 2 "),
        (
            mw.MultiSlice([mw.Topology((2, 2)), mw.Topology((4, 1), first_id=4, first_host=4)]),
            "2 slices, the first slice 2x2: 8 chips",
        ),
    ],
)
def test_the_title_names_the_slice(job, title):
    picture = draw_plan(mw.plan_mesh(job, [-1]))
    assert words(picture).startswith(title)
    assert_text_is_apart_and_on_the_page(picture)


def test_a_predicted_time_is_given_if_there_is_one():
    plan = mw.plan_mesh(mw.topology("v5e-4"), [4])
    assert "busy" not in words(draw_plan(plan))
    object.__setattr__(plan, "seconds", 0.0125)
    assert "network busy for a predicted 12.5 ms" in words(draw_plan(plan))


def test_a_subslice_keeps_its_coordinates():
    part = mw.topology("v5p:8x8x8").subslice((4, 2, 4), (4, 4, 2))
    picture = draw_plan(mw.plan_mesh(part, [8, 4]))
    assert lines(picture)[0].startswith("v5p 4x4x2 at (4, 2, 4):")
    assert {line for line in lines(picture) if line.startswith("z =")} == {"z = 4", "z = 5"}


def test_a_tile_joins_neighbours_only_if_they_share_a_host():
    hosts = np.array([[0, 0, 0, 1], [0, 2, 2, 1], [3, 2, 2, 0]])
    grid = mw.Topology((4, 3))
    x, y = grid.coords[:, :2].T
    topology = mw.Topology.from_arrays(grid.ids, grid.coords, hosts[y, x])
    picture = draw_plan(mw.plan_mesh(topology, [12]))
    tiles = marks(picture, "rings-0-hosts").get_paths()
    points = np.asarray(marks(picture, "rings-0-chips").get_offsets()).reshape(4, 3, 2)
    for a in np.ndindex(4, 3):
        for b in (a[0] + 1, a[1]), (a[0], a[1] + 1):
            if b[0] < 4 and b[1] < 3:
                joined = any(tile.contains_point((points[a] + points[b]) / 2) for tile in tiles)
                assert joined == (hosts.T[a] == hosts.T[b]), (a, b)
    assert {"0", "1", "2", "3"} <= set(lines(picture))


def test_two_devices_of_a_chip_are_halves_of_its_disc():
    picture = draw_plan(mw.plan_mesh(mw.Topology((1, 1), 2), [2]))
    left, right = (path.vertices[:, 0] for path in marks(picture, "rings-0-members-0").get_paths())
    assert left.max() == pytest.approx(right.min())
    assert "no link is used" in words(picture)


@pytest.mark.parametrize(
    "topology",
    [
        mw.Topology((4, 3), wrap=(True, False, False)),
        *(
            mw.Topology(bounds, wrap=True, twisted=True)
            for bounds in [(2, 2, 4), (4, 4, 8), (4, 8, 8), (6, 3, 3)]
        ),
        mw.Topology((2, 4, 8), wrap=(False, True, True), twisted=True),
    ],
    ids=repr,
)
def test_the_links_drawn_are_the_slices_own(topology):
    def pairs(found):
        ends = (topology.coords_to_ids(np.pad(e, ((0, 0), (0, 1)))) for e in (found[0], found[2]))
        return list(zip(*(end.tolist() for end in ends), strict=True))

    every = pairs(links.all_links(topology))
    neighbours = {frozenset((a, b)) for a in topology.ids for b in topology.neighbors(a)}
    assert set(map(frozenset, every)) == neighbours
    ring = np.random.default_rng(0).permutation(topology.ids)
    used = pairs(links.ring_links(topology, ring))
    assert set(used) <= set(every)
    assert len(used) == topology.hop_distances(ring, np.roll(ring, -1)).sum()


def test_a_twist_shows_where_links_land():
    picture = draw("v5p:4x4x8_twisted", [128])
    assert "joins (3, 0, 0) to (0, 0, 4)" in words(picture)
    for z in range(8):
        assert lines(picture)[lines(picture).index(f"z = {z}") - 1] == f"to z = {(z + 4) % 8}"
    starts, ends = np.array(marks(picture, "twist").get_segments())[..., 0].T
    assert ends.tolist() == np.roll(starts, -4).tolist()
    assert "to z" not in words(draw("v5p:4x4x8", [128]))


def test_an_axis_wholly_across_slices_is_shown():
    picture = draw("v5e-16", {"replica": 8, "model": 16}, slices=8)
    assert "replica = 8 crosses 8 slices Wholly between slices" in words(picture)
    assert "slice 6 [6] slice 7 [7]" in words(picture)
    assert "first of the 8 slices only" in words(picture)


def test_a_later_axis_across_many_slices():
    picture = draw("v5e-4", {"data": 2, "stage": 40}, slices=20, across="stage")
    assert "stage = 40 crosses 20 slices" in lines(picture)
    assert "slice 3 [6:8] 15 more slice 19 [38:40]" in words(picture)
    assert "data = 2 crosses" not in words(picture)
    assert_text_is_apart_and_on_the_page(picture)


def test_axes_that_are_not_drawn_are_named():
    mesh = {"one": 1, **dict.fromkeys("abcdefghi", 2), "other": 1}
    picture = draw_plan(mw.plan_mesh(mw.Topology((1, 1), 512), mesh))
    assert "and 2 axes of size 1" in words(picture)
    assert "Left out, as the lightest axes: a=2." in words(picture)
    assert [line[0] for line in lines(picture) if line.endswith(" = 2")] == list("bcdefghi")


def test_a_pod_is_legible_and_says_what_is_left_out():
    plan = mw.plan_mesh(mw.topology("v5p:16x20x28"), {"a": 28, "b": 20, "c": 16})
    picture = draw_plan(plan)
    assert max(pixels(picture)) < 1800
    notes = re.findall(r"Only ([xyz]) = [^;]+; (\d+) of (\d+) layers left out", words(picture))
    panels = [f"{kind}-{axis}" for kind in ("rings", "loads") for axis in range(3)]
    for panel, (cut, left_out, layers) in zip(panels, notes, strict=True):
        points = np.asarray(marks(picture, f"{panel}-chips").get_offsets())
        assert int(layers) == plan.topology.bounds["xyz".index(cut)]
        assert len(points) == 8960 - 8960 * int(left_out) // int(layers)
        assert np.hypot(*(points[1] - points[0])) >= 0.11
    for score in plan.score.axes:
        assert len(marks(picture, f"rings-{score.axis}-members-0").get_paths()) == score.size
        assert f"link load {score.link_load}, longest step {score.max_hops}" in lines(picture)
    assert_text_is_apart_and_on_the_page(picture)


def test_a_wide_layer_is_cropped_and_says_so():
    picture = draw_plan(mw.plan_mesh(mw.Topology((64, 64)), [-1]))
    assert re.search(r"Only x = \d+ to \d+ and y = \d+ to \d+; the other chips", words(picture))
    assert "1 of 1 ring, not drawn in full" in lines(picture)


def test_a_tall_slice_is_cut_lengthwise_and_says_which_way_is_up():
    picture = draw_plan(mw.plan_mesh(mw.Topology((2, 6, 48)), [-1]))
    assert "y runs right, z up." in lines(picture)
    assert "y up" not in words(picture)
    assert "left out" not in words(picture)


def test_a_view_moves_to_take_in_the_busiest_link():
    view = View(mw.Topology((64, 64, 8)), cut=2, layers=(0,))
    chips = np.array([[63, 60, 5]])
    assert not view.shows(chips).any()
    assert view_including(view, chips).shows(chips).all()


def test_names_are_plain_text_in_an_svg(tmp_path):
    mesh = {r"$\x</svg>-->$": 2, "W" * 500 + "end": 2, ("x", 1): 2, "a\nb": 2}
    picture = draw("v5e-16", mesh)
    with matplotlib.rc_context({"text.usetex": True}):
        draw("v5e-16", mesh).save(tmp_path / "plan.svg")
    found = [text.text for text in ElementTree.parse(tmp_path / "plan.svg").iter(f"{SVG}text")]
    assert found == lines(picture)
    assert {r"$\x</svg>-->$ = 2", "('x', 1) = 2", "a?b = 2"} <= set(found)
    assert any(line.startswith("WWW") and "…WWWWWend" in line for line in found)
    assert_text_is_apart_and_on_the_page(picture)


@pytest.mark.parametrize("kind", ["png", "svg"])
def test_a_path_and_a_picture_give_the_same_file(tmp_path, kind):
    plan = mw.plan_mesh(mw.topology("v5e-4"), [2, 2])
    direct, saved = tmp_path / f"direct.{kind}", tmp_path / f"saved.{kind}"
    picture = draw_plan(plan)
    assert isinstance(picture, Picture)
    assert re.fullmatch(r"<Picture, [\d.]+ by [\d.]+ inches>", repr(picture))
    assert draw_plan(plan, path=direct) is None
    picture.save(saved)
    assert direct.read_bytes() == saved.read_bytes()
    with pytest.raises(mw.Error, match="should end in .png or .svg"):
        picture.save(tmp_path / "plan.jpg")
    assert sorted(tmp_path.iterdir()) == [direct, saved]


def test_saving_leaves_matplotlibs_settings_alone(tmp_path):
    picture, before = draw("v5e-4", [4]), matplotlib.rcParams.copy()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(picture.save, [tmp_path / f"{n}.svg" for n in range(8)]))
    assert dict(dict.items(matplotlib.rcParams)) == dict(dict.items(before))


def test_a_notebook_needs_no_pyplot():
    code = (
        "import sys, meshwright as mw\n"
        "mw.render.draw_plan(mw.plan_mesh(mw.topology('v5e-4'), [4]))._repr_png_()\n"
        "assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
