"""Reading and writing files."""

from afterwit.learning.files.conversation_logs import good_exchanges
from afterwit.learning.files.knowledge_files import MAX_TABLE_BYTES
from afterwit.learning.files.log_import import Options
from afterwit.learning.files.memory_files import MAX_MEMORIES_BYTES, parse_memories, parse_memory
from afterwit.learning.files.playbook import (
    Difference,
    PlaybookReport,
    is_playbook,
    read_playbook,
    read_playbook_file,
)
from afterwit.learning.files.rule_files import MAX_RULES_BYTES, parse_rules
from afterwit.learning.files.transfer import ExportFormat
