from hypothesis import given
from hypothesis import strategies as st
from shapely import LineString

from descent_lease.client.trail import Trail, simplify
from descent_lease.core import limits

points = st.tuples(st.integers(0, 6), st.integers(0, 6)).map(lambda p: (100 * p[0], 100 * p[1]))


@given(points, st.lists(points, min_size=1, max_size=30))
def test_with_room_to_spare_the_path_is_unchanged(start, path):
    kept, whole = LineString([start, *simplify(start, path, 30)]), LineString([start, *path])
    assert abs(kept.length - whole.length) < 1e-6
    assert kept.hausdorff_distance(whole) < 1e-6


@given(points, st.lists(points, min_size=1, max_size=30), st.integers(1, 5))
def test_without_room_it_is_cut_to_size_in_order_and_keeps_its_end(start, path, most):
    kept, rest = simplify(start, path, most), iter(path)
    assert len(kept) <= most and kept[-1] == path[-1]
    assert all(point in rest for point in kept)


def test_the_sharpest_corner_is_the_last_to_go():
    wobbly = [(x, x % 7) for x in range(1, 1000)] + [(1000 - y % 7, y) for y in range(1000)]
    corner, _ = simplify((0, 0), wobbly, 2)
    assert corner[0] > 980 and corner[1] < 20


def test_memory_is_bounded_whether_or_not_points_are_sent():
    trail = Trail((0, 0))
    for step in range(4 * limits.MAX_TRAIL_POINTS):
        trail.extend((step, 500 * (step % 2)))
        if step > 2 * limits.MAX_TRAIL_POINTS:
            assert trail.take(10)[-1] == trail.end
        assert max(len(trail.sent), len(trail.unsent)) <= limits.MAX_TRAIL_POINTS + 1
