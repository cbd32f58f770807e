import os
import re
import sys

import pytest

from wholeshape import InputError
from wholeshape.web.app import STATIC
from wholeshape.web.editor import Editor
from wholeshape.web.workspace import HOME, Options, key_of

ROOT = "http://127.0.0.1:8000"


@pytest.mark.parametrize("path", ["/", "/main.js", "/api/status", "/toke/", "/tokenx/api/status", "/é/", "//token/"])
def test_nothing_is_served_without_the_token(page, path):
    assert page.client.get(ROOT + path).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example:8000"},
        {"host": "127.0.0.1.other.example"},
        {"origin": "http://other.example"},
        {"origin": "http://127.0.0.1:9000"},
        {"origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(page, headers):
    assert page.client.get("api/status", headers=headers).status_code == 403
    assert page.client.post("api/classes", json={"name": "x"}, headers=headers).status_code == 403
    assert page.get("status")["changes"] == 0


def test_its_own_page_is_served_and_may_load_nothing_from_elsewhere(page):
    answer = page.client.get(f"{ROOT}/token", headers={"origin": ROOT})
    assert (str(answer.url), answer.status_code) == (f"{ROOT}/token/", 200)
    assert answer.headers["content-security-policy"].startswith("default-src 'self';")
    addresses = {
        address for file in STATIC.iterdir() for address in re.findall(r"https?://[^\s\"']+", file.read_text("utf-8"))
    }
    assert addresses == {"http://www.w3.org/2000/svg"}


def test_an_oversized_request_is_refused(page):
    assert page.client.post("api/classes", content=b" " * 2**21).status_code == 413
    assert page.client.post("api/classes", content=iter([b"{}"])).status_code == 413


@pytest.mark.parametrize(
    "path", ["..%2Fapp.py", "%2e%2e", "api/images/..%2F..%2Fa.png/picture", "api/export/..%2Fa.png"]
)
def test_no_path_names_a_file(page, path):
    assert page.client.get(path).status_code == 404


def test_links_out_of_the_folder_are_not_followed(folder, start, tmp_path):
    (tmp_path / "private").mkdir()
    (tmp_path / "private/secret.png").write_bytes((folder / "a.png").read_bytes())
    (folder / "linked").symlink_to(tmp_path / "private")
    (folder / "out.png").symlink_to(tmp_path / "private/secret.png")
    (folder / "in.png").symlink_to(folder / "a.png")
    page = start()
    assert [row["name"] for row in page.listed()] == [
        "a.png",
        "b.png",
        "day 2/a.png",
        "in.png",
        "out.png",
    ]
    for tail in ("", "/picture", "/picture?thumbnail=true"):
        assert "leads out of the folder" in page.client.get(f"api/images/{key_of('out.png')}{tail}").text
        assert page.client.get(f"api/images/{key_of('in.png')}{tail}").status_code == 200

    (folder / HOME / "outlines").symlink_to(tmp_path / "private")
    assert page.attempt("finish").status_code == 422
    assert [path.name for path in (tmp_path / "private").iterdir()] == ["secret.png"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_unicode_can_be_worked_on(folder, start):
    name = os.fsdecode(b"caf\xe9.png")
    (folder / "a.png").rename(folder / name)
    start().dab("one", 20, 20, name, label="object")
    page = start()
    assert len(page.objects(name)) == 1
    assert page.client.get("api/export/objects.csv").text.count("caf") == 1


def test_a_second_server_is_kept_off_the_folder(page, folder):
    with pytest.raises(InputError, match="another `wholeshape serve`"):
        Editor(folder, Options())


def test_a_folder_without_images_is_left_untouched(tmp_path):
    with pytest.raises(InputError, match="no images"):
        Editor(tmp_path, Options())
    assert not list(tmp_path.iterdir())
