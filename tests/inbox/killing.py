"""Promotes a copy of a workspace for each write that a promotion makes, and kills it there.

Run as a script, since a process with pytest's threads cannot be forked safely.
"""

import gc
import itertools
import os
import shutil
import signal
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from afterwit.inbox.promotion import promote
from afterwit.inbox.workspace import Workspace
from afterwit.learning.runtime import Runtime
from afterwit.settings import Settings
from afterwit.store.database import Database

WRITES = {"os.rename", "os.remove", "os.mkdir", "os.utime"}


def promoted(folder, now, fatal=None):
    """In a child. Returns whether it lived to its end."""
    if child := os.fork():
        status = os.waitpid(child, 0)[1]
        assert status in {0, signal.SIGKILL}
        return status == 0
    runtime = Runtime(Settings(store=str(folder / "store.db")))
    writes, transaction = itertools.count(), Database.write

    def write():
        if next(writes) == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

    def audit(event, arguments):
        opens = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        changes_nothing = event == "os.mkdir" and Path(arguments[0]).exists()
        changes_nothing |= event == "os.remove" and not Path(arguments[0]).exists()
        if (opens or event in WRITES) and not changes_nothing:
            write()

    @contextmanager
    def dying_before_the_commit(db, *arguments, **options):
        is_outermost = not db.in_transaction
        with transaction(db, *arguments, **options) as connection:
            yield connection
            if is_outermost:
                write()

    Database.write = dying_before_the_commit
    sys.addaudithook(audit)
    promote(runtime.space(), Workspace(folder / "workspace"), now=now)
    return os._exit(0)


def main(before, live, results, now):
    # Once here, so that no child has to import or compile anything.
    with closing(Runtime(Settings(store=":memory:"))) as runtime:
        shutil.copytree(before / "workspace", live)
        promote(runtime.space(), Workspace(live))
        shutil.rmtree(live)
    gc.freeze()
    for fatal in itertools.count():
        shutil.copytree(before, live)
        lived = promoted(live, now, fatal)
        assert lived or promoted(live, now)
        live.rename(results / ("clean" if lived else str(fatal)))
        if lived:
            return


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), float(sys.argv[4]))
