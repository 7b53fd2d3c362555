"""The services of a space by name, for entry points: a `Learner`, a route, a command or a job."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic

from afterwit.learning.embedding import Embedding
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_lists import EpisodeLists
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.runs import Runs
from afterwit.learning.episodes.tool_uses import ToolUses
from afterwit.learning.evidence.trials import Trials
from afterwit.learning.guidance.changes import Changes
from afterwit.learning.guidance.examples.patterns import Patterns
from afterwit.learning.guidance.examples.procedures import Procedures
from afterwit.learning.guidance.examples.revising import Revising
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.guidance.lessons.clashes import Clashes
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.guidance.lessons.teaching import Teaching
from afterwit.learning.guidance.notes.facts import Facts
from afterwit.learning.guidance.prompts import Prompts
from afterwit.learning.loop.agent_decorator import Decorating
from afterwit.learning.loop.calls import Calls
from afterwit.learning.loop.episodes import Episode, Episodes
from afterwit.learning.loop.explanation import Explaining
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.loop.forgetting import Forgetting
from afterwit.learning.loop.grading_queue import GradingQueue
from afterwit.learning.loop.layouts import Layouts
from afterwit.learning.loop.mistakes import Mistakes
from afterwit.learning.loop.overview import Overview
from afterwit.learning.loop.recall import Recalling
from afterwit.learning.loop.request import Request
from afterwit.learning.loop.retried_writes import RetriedWrites
from afterwit.learning.loop.reviewing import Reviewing
from afterwit.learning.loop.run import Running
from afterwit.learning.loop.searching import Searching
from afterwit.learning.loop.self_reports import SelfReports
from afterwit.learning.loop.timeline import Timelines
from afterwit.learning.loop.undoing import Undoing
from afterwit.learning.loop.withdrawal import Withdrawing
from afterwit.learning.service import Context, Wired, Wiring
from afterwit.learning.usage import MeteredChat, Usage
from afterwit.models.chat import ChatModel
from afterwit.text.values import Value

if TYPE_CHECKING:
    from afterwit.learning.files.knowledge_files import KnowledgeFiles
    from afterwit.learning.files.log_import import LogImport
    from afterwit.learning.files.logs.live import Traces
    from afterwit.learning.files.memory_files import MemoryFiles
    from afterwit.learning.files.playbook.applying import PlaybookApplying
    from afterwit.learning.files.playbook.exporting import PlaybookExport
    from afterwit.learning.files.rule_files import RuleFiles
    from afterwit.learning.files.transfer import Transfer
    from afterwit.learning.improve.attempts import Comparing
    from afterwit.learning.improve.audit import Auditing
    from afterwit.learning.improve.backtest import Backtesting
    from afterwit.learning.improve.evaluation import Evaluating
    from afterwit.learning.improve.nightly_pass import NightlyPass
    from afterwit.learning.improve.replay import Replaying


class _Part(Generic[Wired]):
    """A service, which is made when it is first used. One named by its path is also imported
    then."""

    def __init__(self, service: type[Wired] | str) -> None:
        self._service = service

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, parts: "Parts", _: type) -> Wired:
        made = vars(parts)[self._name] = parts.wired(service_of(self._service))
        return made


def service_of(named: type[Wired] | str) -> type[Wired]:
    return resolve_name(f"afterwit.learning.{named}") if isinstance(named, str) else named


class Parts:
    # The loop
    recalling = _Part(Recalling)
    calls = _Part(Calls)
    layouts = _Part(Layouts)
    recording = _Part(Recording)
    withdrawing = _Part(Withdrawing)
    running = _Part(Running)
    decorating = _Part(Decorating)
    retried_writes = _Part(RetriedWrites)
    self_reports = _Part(SelfReports)
    forgetting = _Part(Forgetting)
    undoing = _Part(Undoing)
    reviewing = _Part(Reviewing)
    grading = _Part(GradingQueue)
    # What is stored
    episodes = _Part(Episodes)
    episode_store = _Part(EpisodeStore)
    episode_lists = _Part(EpisodeLists)
    runs = _Part(Runs)
    chain = _Part(Chain)
    lessons = _Part(Lessons)
    teaching = _Part(Teaching)
    provenance = _Part(Provenance)
    clashes = _Part(Clashes)
    examples = _Part(Examples)
    revising = _Part(Revising)
    patterns = _Part(Patterns)
    procedures = _Part(Procedures)
    facts = _Part(Facts)
    prompts = _Part(Prompts)
    changes = _Part(Changes)
    usage = _Part(Usage)
    embedding = _Part(Embedding)
    trials = _Part(Trials)
    # What a person reads
    overview = _Part(Overview)
    searching = _Part(Searching)
    explaining = _Part(Explaining)
    mistakes = _Part(Mistakes)
    timelines = _Part(Timelines)
    tool_uses = _Part(ToolUses)
    # Proof and files, which most programs never need
    nightly_pass: "_Part[NightlyPass]" = _Part("improve.nightly_pass:NightlyPass")
    backtesting: "_Part[Backtesting]" = _Part("improve.backtest:Backtesting")
    replaying: "_Part[Replaying]" = _Part("improve.replay:Replaying")
    comparing: "_Part[Comparing]" = _Part("improve.attempts:Comparing")
    evaluating: "_Part[Evaluating]" = _Part("improve.evaluation:Evaluating")
    auditing: "_Part[Auditing]" = _Part("improve.audit:Auditing")
    transfer: "_Part[Transfer]" = _Part("files.transfer:Transfer")
    log_import: "_Part[LogImport]" = _Part("files.log_import:LogImport")
    traces: "_Part[Traces]" = _Part("files.logs.live:Traces")
    knowledge_files: "_Part[KnowledgeFiles]" = _Part("files.knowledge_files:KnowledgeFiles")
    memory_files: "_Part[MemoryFiles]" = _Part("files.memory_files:MemoryFiles")
    rule_files: "_Part[RuleFiles]" = _Part("files.rule_files:RuleFiles")
    playbook_applying: "_Part[PlaybookApplying]" = _Part("files.playbook.applying:PlaybookApplying")
    playbook_export: "_Part[PlaybookExport]" = _Part("files.playbook.exporting:PlaybookExport")

    def __init__(self, context: Context) -> None:
        self.db, self.name, self.settings = context.db, context.name, context.settings
        self.index, self.jobs, self.models = context.index, context.jobs, context.models
        self.wired = Wiring(context)

    def recall(self, task: Value, **fields: Any) -> Episode:
        """With the fields of a `Request`."""
        return self.recalling.recall(Request(task, **fields))

    def chat(self, purpose: str, model: ChatModel | None = None) -> MeteredChat:
        """That model, or else the runtime's, with its token use booked to this space."""
        return self.usage.chat(purpose, model)
