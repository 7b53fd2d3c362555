"""What a person reads of runs and their tools."""

from afterwit.learning.episodes.episode_lists import Imported
from afterwit.learning.episodes.tool_uses import ToolUse
from afterwit.learning.loop.timeline import RunMoment, Sequel
