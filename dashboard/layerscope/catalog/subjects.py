"""What corrections are made to, and what two such things would be if they were joined."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from layerscope.catalog import corrections, differences, matching
from layerscope.catalog.anchors import steps_for
from layerscope.catalog.entries import Builder
from layerscope.catalog.grouping import Plan
from layerscope.catalog.records import Records, Step, folded
from layerscope.errors import LayerscopeError, NotFoundError, ReadError
from layerscope.read.build import Built


@dataclass(frozen=True)
class Subject:
    """What corrections are made to: a study, or a table that gives none so far."""

    id: str
    """The study's id, or the table's key."""
    plan: Plan
    steps: tuple[Step, ...]
    built: Built | None
    sides: tuple["Subject", ...] = ()
    """Of a join that is not saved yet: the studies as they are apart."""

    @property
    def name(self) -> str:
        return self.id if self.built else self.plan.members[0].name

    def step(self, key: str) -> Step:
        if step := next((own for own in self.steps if own.key == key), None):
            return step
        raise NotFoundError("That step has been undone already.")


def joined(subject: Subject, second: Subject, records: Records, builder: Builder) -> Subject:
    if second.plan is subject.plan:
        raise LayerscopeError("Choose another study to join it with.")
    plan = matching.together(subject.plan, second.plan)
    title = subject.built.study.title if subject.built else ""
    step = Step({"title": title, "hidden": False}, "join", other_name=second.name)
    steps = steps_for(plan, records)
    built = corrections.tried(plan, steps, step.change, builder)
    for side in (subject, second):
        check_stays(side, replace(side.plan, settings=plan.settings), steps, builder)
        if side.built and differences.lacks_all(built, side.built):
            raise LayerscopeError(
                f"Joined, no row of “{side.name}” would be left, as it counts or names its layers "
                "in another way. Save both with a column “layer”, or compare them in the explorer."
            )
    return Subject(subject.id, plan, (*steps, step), built, (subject, second))


def check_stays(side: Subject, plan: Plan, steps: Sequence[Step], builder: Builder) -> None:
    """A count from 1 that is right for one study's lists would move the other's true layers."""
    if not side.built or (plan.settings, folded(steps)) == (side.plan.settings, folded(side.steps)):
        return
    with suppress(ReadError):  # Some corrections fit only the files together.
        studies = (side.built.study, corrections.previewed(plan, steps, {}, builder).study)
        then, now = (set(study.table[study.axis].unique()) for study in studies)
        if then != now or differences.are_renumbered(*studies):
            raise LayerscopeError(
                f"Joined, the corrections of one study would change the layers of “{side.name}”. "
                "Undo those about layers first. Once joined, “Move some curves” gives each its "
                "own numbering."
            )
