"""A link that selects folders, of which one is left: `folder` is then no dimension of the study."""

import html
import shutil

import pytest

BOTH = "study=eval&metric=acc&color=folder&where.folder=amy&where.folder=zoe"
SCORES = {"amy": 0.75, "zoe": 0.25}


def write(results, path, score):
    (results / path).parent.mkdir(exist_ok=True)
    (results / path).write_text("layer,acc\n" + "".join(f"{at},{score}\n" for at in range(3)))


def embed(client, view):
    answer = client.get(f"/embed?{view}")
    return answer.status_code, html.unescape(answer.text)


@pytest.mark.parametrize(("left", "gone"), [("amy", "zoe"), ("zoe", "amy")])
def test_the_folder_that_is_left_is_drawn_under_its_own_name_only(connect, results, left, gone):
    for name, score in SCORES.items():
        write(results, f"{name}/eval.csv", score)
    client = connect()
    assert embed(client, BOTH)[0] == 200
    spelled = client.get(f"/api/share?{BOTH}").json["view"]
    shutil.rmtree(results / gone)
    client = connect()
    for view in (BOTH, spelled, BOTH.replace("color=folder", "color=")):
        status, page = embed(client, view)
        assert status == 200 and f"There is no folder “{gone}”" in page
        assert f"folder: {left}" in page and f"[{SCORES[left]},{SCORES[left]}," in page.replace(
            " ", ""
        )
    assert embed(client, f"study=eval&where.folder={left}")[0] == 200
    for view in (f"study=eval&where.folder={gone}", f"{BOTH}&minus=folder:{gone}"):
        status, page = embed(client, view)
        assert status == 404 and f"There is no folder “{gone}”" in page
    assert client.get(f"/api/table.csv?study=eval&where.folder={gone}").status_code == 404


def test_a_name_that_has_meant_two_folders_draws_neither(connect, results):
    """`amy_zoe` is “zoe” beside `amy_amy`, and “amy” beside `kim_zoe`."""
    write(results, "amy_zoe/eval.csv", 0.75)
    for other in ("amy_amy", "kim_zoe"):
        write(results, f"{other}/eval.csv", 0.25)
        if other == "amy_amy":
            link = connect().get("/api/share?study=eval&where.folder=amy").json["view"]
        else:
            assert embed(connect(), "study=eval")[0] == 200
        shutil.rmtree(results / other)
    assert embed(connect(), f"{link}&where.folder=other")[0] == 404
