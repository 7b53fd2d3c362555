import pytest

from afterwit.learning.learner import space_of
from afterwit.tutor.study import Study
from tests.tutor.samples import GEOLOGY


@pytest.fixture
def add(tmp_path):
    def add_to(study, content=GEOLOGY, name="geology.md"):
        (path := tmp_path / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return study.add(path)

    return add_to


@pytest.fixture
def open_study(open_learner):
    return lambda **options: Study(space_of(open_learner(**options)))


@pytest.fixture
def study(learner):
    return Study(space_of(learner))
