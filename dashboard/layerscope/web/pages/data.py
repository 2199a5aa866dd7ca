"""The data pages: how files were read, the forms that correct it, and the rows behind a point."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any, BinaryIO, cast
from urllib.parse import quote, urlencode

import flask
from werkzeug.datastructures import MultiDict

from layerscope.errors import LayerscopeError, counted, quoted
from layerscope.web.correcting import wording
from layerscope.web.site import asked_view, download, ready_workspace, site
from layerscope.web.visitors import visitor

if TYPE_CHECKING:
    from layerscope.catalog.snapshot import Skipped, Upload
    from layerscope.catalog.subjects import Subject
    from layerscope.web.correcting.desk import Desk
routes = flask.Blueprint("data", __name__)
routes.add_app_template_global(counted)
_BUSY = "The server is busy with other previews."


@routes.app_template_filter()
def moment(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


@routes.route("/data", methods=["GET", "POST"])
def show() -> Any:
    if "study" in flask.request.args or flask.request.method == "POST":
        return _page_or_change(flask.request.args.get("study", ""))
    catalog = ready_workspace().catalog
    snapshot = catalog.snapshot()
    by_cause: dict[str, list[Skipped]] = {}
    for item in snapshot.skipped:
        by_cause.setdefault(item.cause, []).append(item)
    return flask.render_template(
        "data/all.html",
        snapshot=snapshot,
        version=site().workspace.version(snapshot),
        skipped=by_cause,
        catalog=catalog,
        wording=wording,
    )


@routes.route("/data/unread/<key>", methods=["GET", "POST"])
def unread(key: str) -> Any:
    return _page_or_change(key)


def _page_or_change(study: str) -> Any:
    from layerscope.web.correcting.desk import Desk

    request, workspace = flask.request, ready_workspace()
    desk = Desk(workspace, workspace.catalog.subject(study), request.values.get("file", ""))
    if request.method == "POST":
        try:
            return _to_page(_change(desk, request.form))
        except LayerscopeError as error:
            return _page(desk, request.form, str(error)), 400
    return _page(desk, request.args if visitor().may_write else MultiDict())


def _draft(desk: Desk, form: MultiDict[str, str]) -> dict[str, Any]:
    from layerscope.catalog.records import folded, merged
    from layerscope.web.correcting import form as forms

    saved, change = folded(desk.subject.steps), forms.change_in(form)
    # The sheet is asked for only where needed, as a stated dialect has its file read again.
    if any(name.startswith("part:") for name in form):
        change = merged(change, desk.namers.named_parts(form))
    change = forms.with_headers_freed(change, form, saved)
    if "series" in change.get("roles", {}).values():
        change = forms.with_names_as_curves(change, desk.sheet)
    # A guessed axis must stay the axis, whatever its layers come to be called.
    relabelled = (f for f in desk.fields if f.source in change.get("labels", ()))
    if axis := {field.source: "axis" for field in relabelled if field.role == "axis"}:
        change = merged({"roles": axis}, change)
    change = forms.with_one_axis(change, saved, desk.subject.plan.settings)
    if form.get("give") != "series":
        return change
    site().take_turn(_BUSY)
    return desk.keeping_metrics(change)


def _page(desk: Desk, form: MultiDict[str, str], problem: str = "") -> str:
    """The form's change is previewed. If it makes no sense, the inputs keep what was typed."""
    snapshot = desk.workspace.catalog.snapshot()
    shown, address, typed = flask.request.values, _address(desk.subject), MultiDict[str, str]()
    other = "" if problem else form.get("join", "")
    try:
        draft = {} if other else _draft(desk, form)
    except LayerscopeError as error:
        draft, typed, problem = {}, form, str(error)
    if draft or other:
        site().take_turn(_BUSY)
        try:
            desk = desk.joined_with(other, shown.get("file", "")) if other else desk.trying(draft)
        except LayerscopeError as error:
            problem = str(error)
    drawn, metric, no_chart = desk.drawn(shown.get("show", ""), shown.get("kind", ""))
    return flask.render_template(
        "data/study.html",
        desk=desk,
        snapshot=snapshot,
        version=desk.workspace.version(snapshot),
        address=address,
        typed=typed,
        problem=problem or desk.problem,
        drawn=drawn,
        metric=metric,
        no_chart=no_chart,
        wording=wording,
    )


def _change(desk: Desk, form: MultiDict[str, str]) -> Subject:
    from layerscope.web.correcting.form import dropped

    catalog, study, by = desk.workspace.catalog, desk.subject.id, visitor().name
    if "undo" in form:
        return catalog.undo(study, form["undo"])
    if "step" in form:
        return catalog.undo_part(study, form["step"], dropped(form))
    if "join" in form:
        return catalog.join(study, form["join"], by)
    if "split" in form:
        return catalog.split(study, form.getlist("apart"), by)
    if "adopt" in form:
        return catalog.adopt(study, form["adopt"], by)
    change = _draft(desk, form)
    change = desk.confirmed(change) if "confirm" in form else change
    return catalog.take_step(study, change, by) if change else desk.subject


def _address(subject: Subject | None) -> str:
    page = site().settings.root + "/data"
    if subject is None:
        return page
    own = quote(subject.id, safe="")
    return f"{page}?study={own}" if subject.built else f"{page}/unread/{own}"


def _to_page(subject: Subject | None = None) -> Any:
    """The chart and the file that were in sight stay so."""
    form = flask.request.form
    address = _address(None if "back" in form else subject)
    shown = {name: form[name] for name in ("show", "kind", "file") if form.get(name)}
    is_same = subject and subject.built and "draft" in form
    return flask.redirect(f"{address}&{urlencode(shown)}" if shown and is_same else address, 303)


@routes.post("/data/read")
def read_anyway() -> Any:
    catalog, cause = ready_workspace().catalog, flask.request.form.get("cause")
    dismissed = (item for item in catalog.snapshot().skipped if item.is_dismissed)
    names = flask.request.form.getlist("file") or [s.path for s in dismissed if s.cause == cause]
    return _to_page(catalog.read_anyway(names, visitor().name))


@routes.post("/data/corrections/<key>/forget")
def forget(key: str) -> Any:
    ready_workspace().catalog.forget(key)
    return _to_page()


@routes.get("/data/rows")
def rows() -> str:
    from layerscope.catalog.looking import MOST_VALUES_BEHIND
    from layerscope.web.correcting.provenance import behind

    workspace = ready_workspace()
    site().take_turn(_BUSY)
    groups = list(behind(workspace, asked_view()))
    return flask.render_template("data/rows.html", groups=groups, most_shown=MOST_VALUES_BEHIND)


@routes.post("/data/uploads/<key>/remove")
def remove_upload(key: str) -> Any:
    ready_workspace().catalog.remove_upload(key)
    return _to_page()


@routes.post("/data/uploads/<key>/replace")
def replace_upload(key: str) -> Any:
    """A script or a page's own gets the answer of an upload; a form goes back to the list."""
    kept = ready_workspace().catalog.replace_upload(key, flask.request.args.get("earlier", ""))
    return _to_page() if "back" in flask.request.form else _about(kept)


@routes.get("/data/layerscope.toml")
def corrections_file() -> flask.Response:
    text = ready_workspace().catalog.corrections_toml()
    return download(text, "layerscope.toml", "application/toml")


@routes.post("/api/upload")
def upload() -> dict[str, Any]:
    """The body is the file itself, so that it goes to disk without being held in memory."""
    request = flask.request
    request.max_content_length = 2**50  # The catalogue has the limit, and the words for it.
    stream = cast(BinaryIO, request.stream)
    name = request.args.get("name", "")
    return _about(ready_workspace().catalog.add_upload(name, stream, visitor().name))


def _about(kept: Upload) -> dict[str, Any]:
    pages = [f"/?study={quote(study, safe='')}" for study in kept.studies]
    pages += [*(f"/data/unread/{key}" for key in kept.unread), "/data"]
    about = {"studies": kept.studies, "page": site().settings.root + pages[0]}
    earlier = ready_workspace().catalog.snapshot().uploads.get(kept.namesake)
    return about | (offer_to_replace(kept, earlier) if earlier else {})


@routes.app_template_global()
def offer_to_replace(upload: Upload, earlier: Upload) -> dict[str, str]:
    """The address names the upload that the question does, so that no other is replaced."""
    kind, root = "studies" if earlier.studies[1:] else "study", site().settings.root
    facts = [
        f"the {kind} {quoted(earlier.studies)}" if earlier.studies else "no study so far",
        *([f"uploaded by {earlier.by}"] if earlier.by else []),
        *([moment(earlier.at)] if earlier.at else []),
    ]
    return {
        "replace": f"{root}/data/uploads/{upload.key}/replace?earlier={earlier.key}",
        "question": f"Replace the earlier upload “{earlier.name}” ({', '.join(facts)})? "
        "Its numbers will be lost, and its links and corrections will show the new one.",
    }
