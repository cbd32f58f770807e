import errno

import pytest

from wholeshape.formats.atomic import atomic


def test_the_file_appears_only_when_it_is_complete(tmp_path):
    path = tmp_path / "new" / "é.txt"
    with atomic(path, "utf-8") as file:
        file.write("é\r\n")
        assert not path.exists()
    assert path.read_bytes() == "é\r\n".encode()


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_an_interrupt_or_a_full_disk_leaves_the_old_file(tmp_path, failure):
    path = tmp_path / "result"
    path.write_bytes(b"old")
    with pytest.raises(type(failure)) as caught, atomic(path) as file:
        file.write(b"half")
        raise failure
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"
    assert getattr(caught.value, "filename", str(path)) == str(path)
