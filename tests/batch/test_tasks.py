from pathlib import PurePosixPath

from hypothesis import given, settings
from hypothesis import strategies as st

from wholeshape.batch.tasks import file_stems


def test_an_extension_stays_only_where_it_is_needed():
    names = ["a.jpg", "a.png", "day1/b.v2.tif", "../../c.jpg", "D.jpg", "d.jpg"]
    assert list(file_stems(names)) == ["a.jpg", "a.png", "day1/b.v2", "c", "D.jpg", "d.jpg-2"]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.text(st.sampled_from("aA./\\:é-2"), max_size=6), max_size=8))
def test_stems_differ_and_stay_inside_their_folder(names):
    stems = list(file_stems(names))
    assert len({stem.casefold() for stem in stems}) == len(names)
    for path in (PurePosixPath(f"{stem}.jpg") for stem in stems):
        assert not path.is_absolute()
        assert ".." not in path.parts
