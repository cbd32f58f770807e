import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from wholeshape.priors.poses import NORMAL, UNIFORM, changed_box, drawn_box


@settings(deadline=None, max_examples=40)
@given(st.floats(1, 200), st.floats(1, 200), st.integers(0, len(UNIFORM) - 1))
def test_every_pose_holds_what_is_seen(height, width, t):
    seen, room = np.array([20.0, 30, 50, 45]), np.array([20.0, 5, 90, 60])
    drawn = drawn_box(seen, room, height, width, UNIFORM[t])
    assert (drawn[:2] >= room[:2] - 1e-9).all() and (drawn[2:] <= room[2:] + 1e-9).all()
    for box in drawn, changed_box(drawn, seen, room, NORMAL[t], 0.3):
        assert (box[:2] <= seen[:2] + 1e-9).all() and (box[2:] >= seen[2:] - 1e-9).all()
