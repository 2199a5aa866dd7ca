"""A link whose files are gone says so, and never draws their namesakes."""

import io
import shutil

import pytest

from layerscope.errors import NotFoundError
from layerscope.model.view import View
from layerscope.query.links import find_study
from read.support import curve, table, write

SPELLED = "study=cka&metric=acc&color=&dash=&facet=&rows="


def drawn(catalog, link):
    catalog.refresh()
    view = View.parse(link)
    study, view = find_study(catalog.having(view.study).studies, view)
    rows = study.table
    for name, values in view.where:
        rows = rows[rows[name].isin(values)]
    return rows["value"].tolist()


def test_a_link_does_not_pass_to_a_file_that_joined_its_own(folder, make):
    real, control = {"real/cka.csv": table()}, f"{SPELLED}&where.folder=control"
    write(folder, real)
    assert drawn(make(), SPELLED) == curve()
    write(folder, {"control/cka.csv": table(1)})
    assert (drawn(make(), SPELLED), drawn(make(), control)) == (curve(), curve(1))
    shutil.rmtree(folder / "real")
    for _ in range(2):
        with pytest.raises(NotFoundError, match=r"first named are gone.*“control-cka”"):
            drawn(make(), SPELLED)
        assert drawn(make(), control) == drawn(make(), "study=control-cka") == curve(1)
    write(folder, real)
    assert (drawn(make(), SPELLED), drawn(make(), control)) == (curve(), curve(1))
    assert drawn(make(), "study=control-cka") == curve(1)


def test_a_link_follows_a_file_that_was_moved(folder, make):
    write(folder, {"old/cka.csv": table()})
    make().refresh()
    (folder / "old").rename(folder / "new")
    assert drawn(make(), SPELLED) == curve()


def test_a_removed_upload_does_not_leave_its_links_to_its_namesake(make):
    catalog = make()
    first, second = (
        catalog.add_upload("cka.csv", io.BytesIO(table(n).to_csv(index=False).encode()))
        for n in range(2)
    )
    catalog.remove_upload(first.key)
    assert drawn(catalog, f"study={second.studies[0]}") == curve(1)
    with pytest.raises(NotFoundError):
        drawn(catalog, SPELLED)


@pytest.mark.parametrize("name", ["old/cka.csv", "old/cka.parquet"])
def test_a_link_shows_a_file_that_is_written_anew_in_its_place(folder, make, name):
    write(folder, {"old/cka.csv": table()})
    make().refresh()
    shutil.rmtree(folder / "old")
    make().refresh()
    write(folder, {name: table(1)})
    assert drawn(make(), SPELLED) == curve(1)


def test_a_link_follows_a_file_that_was_rewritten_then_moved_and_grew(folder, make):
    catalog = make()
    for series in range(2):
        write(folder, {"old/cka.csv": table(series)})
        catalog.refresh()
    shutil.rmtree(folder / "old")
    catalog.refresh()
    write(folder, {"new/cka.csv": table(1, range(8))})
    assert drawn(catalog, SPELLED) == curve(1, range(8))
