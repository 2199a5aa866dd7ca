"""Tables that give no study until the user says what they hold, and the removal of uploads."""

import io

import pytest

from layerscope.catalog import Catalog
from layerscope.errors import NotFoundError, ReadError
from read.support import opened, write

ODD = b"knob,gain\n70,0.25\n35,0.5\n900,0.75\n"


@pytest.fixture
def make(tmp_path):
    (tmp_path / "results").mkdir()
    return lambda: Catalog([tmp_path / "results"], tmp_path / "state")


def curve(study):
    return dict(zip(study.table[study.axis], study.table["value"], strict=True))


def test_a_skipped_file_is_corrected_for_every_worker_and_for_later_files(make, tmp_path):
    folder = tmp_path / "results"
    write(folder, {"seed_1/odd.csv": ODD.decode()})
    (key,) = make().refresh().skipped[0].unread
    catalog = make()
    with pytest.raises(ReadError, match="no layer axis"):
        catalog.correct_unread(key, roles={"gain": "metric"})
    assert catalog.correct_unread(key, roles={"knob": "axis"}, names={"knob": "layer"}) == "odd"
    assert curve(make().refresh().studies["odd"]) == {35: 0.5, 70: 0.25, 900: 0.75}
    write(folder, {"seed_2/odd.csv": ODD.decode()})
    snapshot = catalog.correct("odd", title="Mine")
    assert not snapshot.skipped and snapshot.studies["odd"].values("seed") == ["1", "2"]
    toml = catalog.corrections_toml()
    assert not catalog.clear_corrections("odd").studies
    assert opened(folder, {"layerscope.toml": toml}).studies["odd"].axis == "layer"


@pytest.mark.parametrize(
    ("files", "change", "expected"),
    [
        (
            {"a.csv": ODD.decode()},
            {"roles": {"row": "axis", "knob": "ignore"}},
            {0: 0.25, 1: 0.5, 2: 0.75},
        ),
        (
            {f"cut{at}of9.json": f'{{"gain": 0.{at}}}' for at in (2, 5)},
            {"pattern": "cut{layer}of9"},
            {2: 0.2, 5: 0.5},
        ),
    ],
    ids=["row order", "path"],
)
def test_the_axis_may_be_no_column(make, tmp_path, files, change, expected):
    write(tmp_path / "results", files)
    catalog = make()
    (key,) = catalog.refresh().unread
    study_id = catalog.correct_unread(key, **change)
    assert curve(catalog.snapshot().studies[study_id]) == expected


def test_an_upload_with_no_axis_is_kept_until_it_is_corrected(make):
    upload = make().add_upload("odd.csv", io.BytesIO(ODD))
    assert upload.studies == ()
    assert make().correct_unread(upload.unread[0], roles={"knob": "axis"}) == "odd"
    assert make().refresh().uploads[upload.key].studies == ("odd",)


def test_a_removed_uploads_id_passes_to_a_new_upload_and_not_to_its_neighbour(make, tmp_path):
    def add(value):
        return catalog.add_upload("r.csv", io.BytesIO(b"layer,acc\n0,0.5\n1,%f\n" % value))

    catalog = make()
    first, second = add(0.1), add(0.2)
    catalog.remove_upload(first.key)
    assert list(make().refresh().studies) == ["r-2"]
    assert [path.name for path in (tmp_path / "state/uploads").iterdir()] == [second.key]
    assert add(0.3).studies == ("r",)
    for key in (first.key, "../uploads.json"):
        with pytest.raises(NotFoundError):
            catalog.remove_upload(key)
