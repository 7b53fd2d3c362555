import json

NOTHING = '{"operations": []}'


def adds(*texts, **fields):
    """A curator's reply."""
    return json.dumps({"operations": [{"action": "add", "text": t} | fields for t in texts]})


def fail(learner, task="Where is my parcel?", *, kind="default", scope=None, **feedback):
    episode = learner.recall(task, kind=kind, scope=scope)
    return learner.record(episode, "No idea.", **{"score": 0} | feedback)


def statuses(learner):
    return {lesson.text: lesson.status for lesson in learner.lessons()}
