"""What a space's services take and return."""

from afterwit.learning.episodes.chain import Place
from afterwit.learning.episodes.episode_lists import EpisodeFilter
from afterwit.learning.episodes.grades import SOURCES, Feedback, Source, read_feedback
from afterwit.learning.episodes.metadata import MAX_KEYS, Label, Metadata, storable
from afterwit.learning.episodes.rows import EpisodeRow
from afterwit.learning.episodes.runs import Run
from afterwit.learning.evidence.progress import Progress
from afterwit.learning.guidance.changes import Change
from afterwit.learning.guidance.examples.patterns import Pattern
from afterwit.learning.guidance.examples.procedures import Way
from afterwit.learning.guidance.examples.records import Example, ExampleFilter
from afterwit.learning.guidance.lessons.clashes import Clash
from afterwit.learning.guidance.lessons.firings import Firing
from afterwit.learning.guidance.lessons.records import (
    LessonType,
    Status,
    successor_in,
    superseded_by,
)
from afterwit.learning.guidance.lessons.syntax import WrittenLesson, parse_rule
from afterwit.learning.guidance.lessons.table import ACTIVE, Lesson
from afterwit.learning.guidance.lessons.teaching import PERSON, Draft, offered, taught
from afterwit.learning.guidance.lessons.triggers import Trigger
from afterwit.learning.guidance.notes.facts import Fact
from afterwit.learning.guidance.prompts import BUILT_IN_PROMPT, DEFAULT_KIND, Prompt
from afterwit.learning.job_names import FIT_JOB
from afterwit.learning.loop.calls import Advice
from afterwit.learning.loop.episodes import Episode
from afterwit.learning.loop.explanation import Piece
from afterwit.learning.loop.grading_queue import PresentGuess
from afterwit.learning.loop.layouts import Laid, Layout, Placement, Shape
from afterwit.learning.loop.mistakes import Mistake
from afterwit.learning.loop.request import Request
from afterwit.learning.loop.reviewing import notice_of_waiting
from afterwit.learning.loop.withdrawal import FeedbackPart
from afterwit.learning.service import Judge, ModelJudge
from afterwit.learning.usage import HOUR, Budget, Spending, tokens_of_all_spaces
