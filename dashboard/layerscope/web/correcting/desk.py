"""All that the page of one study shows, under the change that is being tried."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from layerscope.catalog import differences, looking
from layerscope.catalog.anchors import gone, strangers
from layerscope.catalog.records import Step, folded, merged
from layerscope.catalog.refused_texts import is_text
from layerscope.catalog.subjects import Subject
from layerscope.config.limits import Limits
from layerscope.errors import LayerscopeError, ReadError
from layerscope.export.figures import captioned
from layerscope.lazy import cached_property
from layerscope.model.study import Study
from layerscope.model.view import View
from layerscope.read import declarations, labelling, words
from layerscope.read.build import Built, fields_without_roles
from layerscope.read.declarations import BY_COLUMN, Settings
from layerscope.read.recipe import Field
from layerscope.read.sheet import Sheet
from layerscope.render.plotly.figure import drawable
from layerscope.web.correcting.form import confirming, shift_inputs
from layerscope.web.correcting.log_lines import Log
from layerscope.web.correcting.namers import MOST_MEMBERS, Namers
from layerscope.web.correcting.wording import ROLE_WORDS, metrics_in_join
from layerscope.workspace import Workspace

_MOST_WIDENED = 20


class Desk:
    def __init__(self, workspace: Workspace, subject: Subject, file: str = "") -> None:
        self.workspace, self.subject = workspace, subject
        self.draft: dict[str, Any] = {}
        self.built: Built | None = subject.built
        """Under the draft; if that cannot be read, as the study is saved."""
        self.problem = ""
        self.joining = ""
        """The id of the study that the subject is shown joined with, before that is saved."""
        members = subject.plan.members
        self.place = min(int(file), len(members) - 1) if re.fullmatch(r"\d{1,9}", file, re.A) else 0
        self.member = members[self.place]
        self._limits = Limits.from_environment()

    def joined_with(self, other: str, file: str) -> Desk:
        desk = Desk(self.workspace, self.workspace.catalog.preview_join(self.subject, other), file)
        desk.joining = other
        return desk

    def trying(self, draft: dict[str, Any]) -> Desk:
        desk = Desk(self.workspace, self.subject, str(self.place))
        desk.draft = draft
        if draft:
            try:
                desk.built = self.workspace.catalog.preview(self.subject, draft)
            except ReadError as error:
                desk.problem = str(error)
            else:
                desk.draft = self._without(draft, desk.built.unused)
        return desk

    def keeping_metrics(self, draft: dict[str, Any]) -> dict[str, Any]:
        """Beside curves, the reader takes every metric for one. Those in sight were not ticked."""
        if len(self.sheet.columns) > looking.MOST_COLUMNS:
            return draft
        moved = self.trying(draft).side_effects.get(("metric", "series"))
        return merged(draft, {"roles": dict.fromkeys(moved, "metric")}) if moved else draft

    def confirmed(self, draft: dict[str, Any]) -> dict[str, Any]:
        """The draft with its guesses stated. It is saved unseen, so may change no number."""
        if (shown := self.trying(draft)).problem or shown.built is None:
            return draft
        change = confirming(shown.built.recipe, draft)
        then, now = shown.built.study, self.workspace.catalog.preview(self.subject, change).study
        if not differences.draw_alike(then, now):
            raise LayerscopeError(
                "Stating all these guesses at once would change the chart. "
                "Give the column in each flag its role instead."
            )
        return change

    @cached_property
    def has_guesses(self) -> bool:
        """Whether a flag doubts the recipe. One about a file's lines stays, whatever is stated."""
        sheets = (self.sheet, *(member.sheet for member in self.subject.plan.members))
        facts = tuple({flag for sheet in sheets for flag in sheet.flags})
        flags = self.built.recipe.flags if self.built else ()
        has_changed = strangers(self.subject.steps) or gone(self.subject.steps)
        return bool(has_changed) or not all(flag.endswith(facts) for flag in flags)

    @property
    def moves_layers(self) -> bool:
        """Whether the draft gives the same layers other numbers."""
        then, now = self.subject.built, self.built
        return bool(
            self.draft and then and now and differences.are_renumbered(then.study, now.study)
        )

    @property
    def side_effects(self) -> dict[tuple[str, str], list[str]]:
        """What the draft does to the columns that it gives no role, as `other_roles`."""
        then, now = self.subject.built, self.built
        if not (then and now):
            return {}
        return differences.other_roles(then.recipe, now.recipe, self.draft.get("roles", ()))

    @property
    def join_effects(self) -> list[str]:
        """What the studies lose by the join that is previewed."""
        said = []
        for side in self.subject.sides:
            if side.plan.declared_in and side.plan.settings is not self.subject.plan.settings:
                said.append(f"What “{side.plan.declared_in}” says of “{side.name}” will not apply.")
            if side.built and self.built:
                changed = differences.metrics_in_join(side.built.recipe, self.built.recipe)
                said += metrics_in_join(side.name, changed)
        return said

    def _without(self, draft: dict[str, Any], unused: Sequence[tuple[str, str]]) -> dict[str, Any]:
        """Takes back what was said of columns that the draft does away with."""
        saved = folded(self.subject.steps)
        for table, key in unused:
            entries = {name: own for name, own in draft.get(table, {}).items() if name != key}
            if table in BY_COLUMN and key in saved.get(table, ()):
                entries[key] = ""
            draft = {**draft, table: entries}
        return {key: value for key, value in draft.items() if value != {}}

    @cached_property
    def stated(self) -> Settings:
        """What the user and layerscope.toml say, the draft included."""
        declared = self.subject.plan.settings
        with suppress(ReadError):  # A stored step may be one that this version does not know.
            table = folded([*self.subject.steps, Step(self.draft)])
            return declared.overlaid(declarations.from_table(table, "the correction"))
        return declared

    @cached_property
    def study(self) -> Study | None:
        saved = self.workspace.catalog.snapshot().studies.get(self.subject.id)
        if self.built is None or (self.built is self.subject.built and not self.joining):
            return saved
        return replace(self.built.study, id=self.subject.id)

    @property
    def kin(self) -> list[Study]:
        """Those that are not listed come first, as nothing else may point to them."""
        catalog = self.workspace.catalog
        found = filter(None, map(catalog.snapshot().studies.get, catalog.kin(self.subject)))
        return sorted(found, key=lambda study: not study.unlisted)

    @cached_property
    def fields(self) -> Sequence[Field]:
        if self.built:
            found = self.built.recipe.fields
        else:
            has_columns = all(member.sheet.columns for member in self.subject.plan.members)
            found = fields_without_roles(self.subject.plan.members) if has_columns else ()
        found = tuple(sorted(found, key=lambda field: field.origin == "constant"))
        if self.built and not self.problem:
            return found
        roles, names = self.stated.roles, self.stated.names
        return [
            replace(f, role=roles.get(f.source, f.role), name=names.get(f.source, f.name))
            for f in found
        ]

    def label_inputs(self, field: Field) -> dict[str, tuple[str, str]]:
        """For each of its values, the name of the input that labels it, and the label so far."""
        labels, values = labelling.stated_for(field.source, self.stated), field.values
        if self.built and field.role == "axis" and values:
            # Those that the reader has left out, as at no layer, can be given one.
            dropped = self.built.recipe.settings.without.get(field.source, ())
            known = {*values, *self.stated.without.get(field.source, ())}
            values = (*values, *(value for value in dropped if value not in known))
        return {
            value: (f"labels:{json.dumps([field.source, value])}", labels.get(value, ""))
            for value in (sorted(values, key=int) if all(map(str.isdecimal, values)) else values)
        }

    @cached_property
    def movable(self) -> list[tuple[str, str, str]]:
        files = list(dict.fromkeys(member.name for member in self.subject.plan.members))
        return list(shift_inputs(self.fields, files, self.stated))

    @cached_property
    def sheet(self) -> Sheet:
        return looking.sheet_of(self.member, self.stated.dialect, self._limits)

    @property
    def excerpt(self) -> looking.Excerpt:
        return looking.first_rows(self.member.name, self.sheet)

    @cached_property
    def log(self) -> Log:
        return Log(looking.first_lines(self.member, self._limits))

    @property
    def line_patterns(self) -> list[list[str]]:
        """Those to offer, for printed lines that are not read, or only in part."""
        if self.stated.lines or not self.is_text:
            return []
        return self.log.offers if self.doubts_lines or not (self.built or self._is_table) else []

    @property
    def _is_table(self) -> bool:
        dialect = self.sheet.dialect
        has_cells = dialect.separator in (",", ";", "\t") and dialect.header not in ("", "none")
        return has_cells and any(column.is_numeric for column in self.sheet.columns)

    @property
    def doubts_lines(self) -> bool:
        return any("“lines”" in flag for flag in (*self.sheet.flags, *self.sheet.guesses))

    @property
    def array_shape(self) -> list[int]:
        return [len(c.distinct) for c in self.sheet.columns if c.origin == "array axis"]

    @property
    def is_text(self) -> bool:
        return is_text(self.member.name)

    @property
    def swap(self) -> dict[str, str]:
        """The change that turns a table of cells on its side, or back."""
        header = self.sheet.dialect.header
        if header == "left":
            return {"header": "" if self.member.sheet.dialect.header != "left" else "1"}
        is_short = len(self.sheet) <= looking.MOST_COLUMNS
        has_cells = header and (self.sheet.dialect.separator or self.sheet.tab)
        return {"header": "left"} if has_cells and is_short and self.sheet.columns[2:] else {}

    @cached_property
    def widenable(self) -> dict[str, str]:
        """The choices of a column whose few values could each be a column."""
        keys = (c for c in self.sheet.columns if not (c.is_own and c.is_numeric))
        names = [c.name for c in keys if 1 < len(c.distinct) <= _MOST_WIDENED]
        return {name: name or "(none)" for name in ("", self.stated.widen, *names)}

    def reading_of(self, header: str) -> tuple[str, str]:
        """The role of a raw column, and what to write under its header."""
        if header == self.stated.widen:
            return "series", "a column for each value"
        unfolds = self.built.recipe.parts[self.place].unfolds if self.built else ()
        for unfold in unfolds:
            if header in unfold.headers:
                pairs = zip(unfold.into, unfold.headers[header], strict=False)
                return "series", ", ".join(f"{name} {value}" for name, value in pairs)
            header = unfold.renamed.get(header, header)
        role = self._roles.get(words.slug(header)) or self._roles.get(
            words.usual_or_slug(header), ""
        )
        return role, ROLE_WORDS.get(role, "")

    @cached_property
    def _roles(self) -> dict[str, str]:
        usual = {words.usual_or_slug(field.source): field.role for field in reversed(self.fields)}
        return usual | {words.slug(field.source): field.role for field in self.fields}

    @cached_property
    def namers(self) -> Namers:
        return Namers(self.subject.plan.members, self.sheet, self.stated, self.built)

    @property
    def shapes(self) -> list[tuple[int, int]] | None:
        """For a flat vector: each way to fold it, as layers and values in each. Else None."""
        columns = self.sheet.columns
        values = [column for column in columns if column.origin not in ("array axis", "constant")]
        axes = sum(column.origin == "array axis" for column in columns)
        is_one_list = all(c.is_own or not c.distinct[1:] for c in values) or not axes
        if not values or axes > 1 or not (axes or len(values) == 1) or not is_one_list:
            return None
        common = math.gcd(*(len(m.sheet) for m in self.subject.plan.members[:MOST_MEMBERS]))
        sizes = (size for size in range(2, 129) if common % size == 0)
        return [(len(self.sheet) // size, size) for size in sizes if size < len(self.sheet)][:24]

    def drawn(self, metric: str, kind: str) -> tuple[dict[str, Any] | None, str, str]:
        """The chart, the metric that it shows, and why there is none."""
        if self.study is None or self.problem:
            return None, "", ""
        study = replace(self.study, id=f"{self.study.id} (preview)", flags=(), notes=(), aliases={})
        alone = Workspace(self.workspace.catalog, self.workspace.cache, [study])
        if metric not in study.metrics:
            # Where the draft has turned it into another, that one shows what became of it.
            saved = self.subject.built.study.metrics if self.subject.built else ()
            metric = next((name for name in study.metrics if metric and name not in saved), "")
        view = View(study=study.id, metric=metric)
        try:
            selection = alone.select(view.replace(kind=kind) if kind else view)
            return drawable(captioned(alone, selection)), selection.view.metric, ""
        except LayerscopeError as error:
            return None, view.metric, str(error)
