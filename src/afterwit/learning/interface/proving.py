"""Judges, evaluations and audits."""

from afterwit.learning.improve.attempts import (
    MAX_CONCURRENCY,
    Agent,
    Attempt,
    Attempts,
    Case,
    Comparing,
    Match,
    OnProgress,
    bare_episode,
)
from afterwit.learning.improve.audit import Audit, AuditedLine
from afterwit.learning.improve.backtest import Backtest, Backtesting
from afterwit.learning.improve.decisions import calls_in
from afterwit.learning.improve.evaluation import Evaluation, TaskResult
from afterwit.learning.improve.telling_fields import telling_fields
from afterwit.learning.loop.judges import NAMED_JUDGES, exact_match, needs_expected
