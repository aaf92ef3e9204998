import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from lowsky.gate.pyramid import Pyramid, cell_max, cell_min, snap


@settings(derandomize=True, deadline=None)
@given(height=st.integers(8, 70), width=st.integers(8, 70), cell=st.sampled_from([4, 8]))
def test_cells_match_plain_numpy(height, width, cell):
    plane = np.random.default_rng(height).integers(0, 256, (height, width + 5), np.uint8)[:, :width]
    rows, columns = height // cell, width // cell
    cells = plane[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell)
    assert np.array_equal(cell_max(plane, cell), cells.max(axis=(1, 3)))
    assert np.array_equal(cell_min(plane, cell), cells.min(axis=(1, 3)))


@settings(derandomize=True, deadline=None)
@given(x=st.floats(40, 160), y=st.floats(40, 160), level=st.integers(0, 2))
def test_a_snapped_cut_copies_pixels(x, y, level):
    pyramid = Pyramid.of(np.random.default_rng(0).integers(0, 256, (201, 203), np.uint8), 0)
    x, y = snap(x, y, level)
    column, row = x >> level, y >> level
    assert np.array_equal(
        pyramid.cut(x, y, level, 16), pyramid.levels[level][row - 8 : row + 8, column - 8 : column + 8]
    )
