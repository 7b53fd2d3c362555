"""A stand-in for the four jobs that models do for the assistant."""

import json

ROLES = {
    "You pick the tool": "picker",
    "Rate an assistant's answer": "rater",
    "You keep the lessons": "curator",
    "A person gave an assistant a new rule": "reconciler",
}
METRICS = {"takeaway": "A chat.", "response_success_score": 0.8, "future_confidence_score": 0.7}


def role_of(request):
    opening = request["messages"][0]["content"]
    return next((role for start, role in ROLES.items() if opening.startswith(start)), "answerer")


class Cast:
    """A reply for `Provider`. Set a role to a text, a dict, an `Answer` or a function."""

    def __init__(self):
        self.answerer = "An answer."
        self.picker = {"tool": "quick_respond"}
        self.rater = METRICS
        self.curator = {"operations": []}
        self.reconciler = {"contradicted": []}
        self.requests = []

    def __call__(self, request):
        self.requests.append(request)
        reply = getattr(self, role_of(request))
        reply = reply(request) if callable(reply) else reply
        return json.dumps(reply) if isinstance(reply, dict) else reply

    def asked(self, role):
        return [request for request in self.requests if role_of(request) == role]

    def prompt(self, role="answerer"):
        """The last one, as one text."""
        return "\n".join(message["content"] for message in self.asked(role)[-1]["messages"])
