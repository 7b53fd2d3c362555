"""The services that a product's own may declare."""

from afterwit.learning.embedding import Embedding
from afterwit.learning.episodes.chain import Chain
from afterwit.learning.episodes.episode_store import EpisodeStore
from afterwit.learning.episodes.runs import Runs
from afterwit.learning.guidance.changes import Changes
from afterwit.learning.guidance.examples.table import Examples
from afterwit.learning.guidance.lessons.clashes import Clashes
from afterwit.learning.guidance.lessons.provenance import Provenance
from afterwit.learning.guidance.lessons.table import Lessons
from afterwit.learning.guidance.lessons.teaching import Teaching
from afterwit.learning.guidance.notes.facts import Facts
from afterwit.learning.guidance.prompts import Prompts
from afterwit.learning.loop.calls import Calls
from afterwit.learning.loop.feedback import Recording
from afterwit.learning.loop.forgetting import Forgetting
from afterwit.learning.loop.layouts import Layouts
from afterwit.learning.loop.recall import Recalling
from afterwit.learning.loop.searching import Searching
from afterwit.learning.loop.undoing import Undoing
from afterwit.learning.loop.withdrawal import Withdrawing
from afterwit.learning.service import Service, owned_rows
from afterwit.learning.usage import Usage
from afterwit.learning.worker import Worker
