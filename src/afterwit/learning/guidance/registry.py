"""Every kind of guidance."""

from collections.abc import Iterator, Mapping, Sequence

from afterwit.learning.episodes import marks
from afterwit.learning.episodes.layout import ShownExample
from afterwit.learning.guidance.examples.choosing import ExampleGuidance
from afterwit.learning.guidance.examples.procedures import Procedures
from afterwit.learning.guidance.kind import Guidance, Item
from afterwit.learning.guidance.lessons.choosing import LessonGuidance
from afterwit.learning.guidance.notes.comments import Comments
from afterwit.learning.guidance.notes.facts import Facts
from afterwit.learning.service import Service


class Kinds(Service):
    """In the order in which they get room, and are shown."""

    lessons: LessonGuidance
    procedures: Procedures
    comments: Comments
    facts: Facts
    examples: ExampleGuidance

    def __iter__(self) -> Iterator[Guidance]:
        return (getattr(self, name) for name in Kinds.__annotations__)

    def lay_out(self, items: Mapping[str, Sequence[Item]]) -> tuple[str, list[ShownExample]]:
        """The text for the system message, and what goes in as turns, the best next to the task."""
        sections, turns = [], []
        for kind in self:
            own = items.get(kind.name, ())
            if all(item.turn for item in own):
                turns += [item.turn for item in reversed(own) if item.turn]
            else:
                sections.append(marks.section(kind.heading, kind.lines(own)))
        return "\n\n".join(sections), turns
