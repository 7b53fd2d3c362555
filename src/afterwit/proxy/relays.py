"""Learning around a request that someone else wrote: guidance in, the outcome out."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from afterwit import inputs
from afterwit.errors import InputError
from afterwit.learning.interface.messages import (
    History,
    are_trusted,
    is_given,
    plain_messages,
    readable,
    steps_of,
)
from afterwit.learning.interface.records import Episode, Laid, Layout, Place, Request, Shape
from afterwit.learning.interface.services import (
    Calls,
    Chain,
    EpisodeStore,
    Layouts,
    Prompts,
    Recalling,
    Recording,
    Service,
)
from afterwit.models.chat import Message
from afterwit.models.endpoint import items
from afterwit.proxy import advising, finding, reply_keys
from afterwit.proxy.finding import Finding, Found
from afterwit.proxy.labels import Labels
from afterwit.proxy.reply_keys import ReplyKeys
from afterwit.proxy.wires.wire import Asked, Body, Guidance, Reply, Wire, object_in
from afterwit.store.ids import digest


@dataclass(frozen=True)
class Relay:
    """One request's part in an episode."""

    episode_id: str
    steps: list[Message]
    """The episode's trace up to this request."""
    layout: Layout | None = None
    episode: Episode | None = None
    """Where it is at hand, `record` need not load it again."""
    turn: tuple[str | None, ...] = ()
    """As for `reply_keys.call_key`."""
    request_key: str | None = None
    asked: Asked | None = None
    conversation_id: str | None = None
    """The provider's."""
    untrusted: bool = False
    """By what came before the task."""
    said: str = ""
    """The start of the answer that this request resumes."""
    is_unguided: bool = False
    """The provider refused the guidance, and got the caller's own request."""


@dataclass(frozen=True)
class Begun:
    request: Body
    """To forward."""
    relay: Relay | None = None
    prefix_holds: bool = False
    is_aside: bool = False


class Relays(Service):
    _layouts: Layouts
    _calls: Calls
    _chain: Chain
    _recording: Recording
    _prompts: Prompts
    _recalling: Recalling
    _episode_store: EpisodeStore
    _keys: ReplyKeys
    _finding: Finding

    def begin(
        self,
        wire: Wire,
        request: Body,
        labels: Labels,
        check_wanted: Callable[[], None],
        *,
        is_aside: bool = False,
    ) -> Begun:
        """Open an episode, or find the one that this goes on with. `check_wanted` raises once the
        request has gone on without us."""
        asked, labels = wire.read(request), labels.for_request(request)
        asked = replace(asked, is_aside=True) if is_aside else asked
        with self._db.read():
            found = self._finding.find(asked, labels)
            row = found.row
            laid = row and self._layouts.of(row)
        shape = Shape(
            len(found.tasks), bool(asked.follows), asked.system_stays, asked.system_is_closed
        )
        if asked.is_aside:
            return self._aside(wire, request, labels, asked, found, shape)
        # As by a "try again" button: a new output would void that feedback.
        is_after_feedback = row and row.feedback and not finding.has_news(row, found.steps)
        if row is None or found.is_anothers or is_after_feedback:
            relay, laid = self._opened(request, labels, asked, found, shape, laid, check_wanted)
        else:
            relay = Relay(row.id, [], said=_said(asked, row.output))
            laid = laid or self._layouts.laid(Layout(prefix_holds=False))
        check_wanted()
        if not found.tasks and not asked.follows:
            laid.move_to_system(is_signed=asked.is_signed)
        if asked.token is None:
            advising.advise(
                self._calls, wire, relay.episode or relay.episode_id, asked, found, laid
            )
        relay = replace(
            relay,
            steps=found.steps,
            layout=laid.layout,
            turn=found.turn,
            request_key=found.request_key,
            asked=asked,
            conversation_id=asked.follows if request.get("conversation") else None,
        )
        guided = wire.guided(request, _guidance(wire, asked, found, shape, laid))
        return Begun(guided, relay, laid.layout.prefix_holds)

    def resume(self, reply_id: str) -> Relay | None:
        """For an answer that the provider wrote in the background, if its episode still waits."""
        if (row := self._keys.episode_of(_waiting_key(reply_id))) is None:
            return None
        link = self._chain.link(row.id)
        labels = Labels(
            row.kind, row.scope, row.conversation if is_given(row.conversation) else None
        )
        turn = finding.turn_of(labels, link and link.past, row.task)
        return Relay(row.id, row.trace or [], turn=turn)

    def conclude(self, relay: Relay, reply: Reply) -> None:
        """The next step of a tool loop replaces the output. An answer that broke off is no output,
        but feedback can still name it, and a retry gets its episode."""
        asked = relay.asked or Asked(None, [])
        trace, output = relay.steps + reply.steps, reply.output
        steps = steps_of(trace)
        # A reply that only compacts is no answer.
        is_answer = reply.finished and (output or not reply_keys.compaction_key(reply.messages))
        outcome: dict[str, Any] = {
            "output": relay.said + output if is_answer and not asked.is_aside else None,
            "untrusted": relay.untrusted or not are_trusted(steps, self._settings.trusted_tools),
            "external_id": None
            if asked.is_aside
            else reply.id[: inputs.MAX_NAME_CHARACTERS] or None,
        }
        episode, layout = relay.episode or relay.episode_id, relay.layout
        # The feedback that makes this worth keeping waits for the disk, and so saves it too.
        with self._db.write(self._name, durable=False):
            if relay.is_unguided and layout is not None:
                layout = self._layouts.unsent(
                    relay.episode_id, layout, provider_holds=bool(asked.follows)
                )
            try:
                self._recording.record(episode, trace=readable(trace) if steps else None, **outcome)
            except InputError:
                # The trace has outgrown its limit. The episode keeps its earlier steps.
                self._recording.record(episode, **outcome)
            self._keys.note_repeat(relay.episode_id, reply.id)
            self._keys.remember(relay.episode_id, _keys_of(relay, reply, asked.system))
            if layout is not None:
                self._layouts.save(relay.episode_id, layout)
            if reply.is_background and not reply.is_running:
                self._keys.forget(_waiting_key(reply.id))

    def note_failure(self, relay: Relay) -> None:
        if relay.episode is not None or not steps_of(relay.steps):
            keys = [relay.request_key and finding.failed_key(relay.request_key)]
            self._keys.remember(relay.episode_id, keys)

    def _aside(
        self,
        wire: Wire,
        request: Body,
        labels: Labels,
        asked: Asked,
        found: Found,
        shape: Shape,
    ) -> Begun:
        """It gets no episode, and no guidance but what its signatures cover. Its reply is noted, as
        the conversation goes on from there."""
        row, steps, between = None if found.is_anothers else found.row, found.steps, 0
        if row is None:
            with self._db.read():
                place = self._finding.place_of(History(asked.messages), labels, found.followed)
            row, steps, between = place.previous or place.lookalike, [], place.between
        if row is None:
            return Begun(request, is_aside=True)
        relay = Relay(row.id, steps if finding.has_news(row, steps) else [], asked=asked)
        if not asked.is_signed or (laid := self._layouts.of(row)) is None:
            return Begun(request, relay, is_aside=True)
        laid.layout = replace(laid.layout, turn=laid.layout.turn + between)
        guided = wire.guided(request, _guidance(wire, asked, found, shape, laid))
        return Begun(guided, relay, laid.layout.prefix_holds, is_aside=True)

    def _opened(
        self,
        request: Body,
        labels: Labels,
        asked: Asked,
        found: Found,
        shape: Shape,
        of_first_try: Laid | None,
        check_wanted: Callable[[], None],
    ) -> tuple[Relay, Laid]:
        if (metadata := object_in(labels.metadata or "{}")) is None:
            raise InputError("The metadata must be a JSON object.")
        first, history, task, followed = found.row, found.history, found.task, found.followed
        if first is not None and not found.tasks:
            history, task, followed = History(self._chain.history(first)), first.task, None
        with self._db.read():
            place = self._finding.place_of(history, labels, followed)
            if first is not None and not found.is_anothers:
                place = self._chain.second_try(first, place)
            laid = self._layouts.up_to(place, shape)
            # A caller with no system prompt gets a base prompt only where someone has set one.
            has_own = asked.system is not None or asked.system_is_closed
            takes_base = not has_own and self._prompts.active(labels.kind)
        # A thread has the system prompt and the tools of its first request.
        is_fixed = asked.system_stays and asked.system_is_closed
        fixed = found.followed.request if is_fixed and found.followed else {}
        tools = items(request, "tools") or fixed.get("tools")
        episode = self._recalling.recall(
            Request(
                task,
                system=None if takes_base else asked.system or fixed.get("system", ""),
                history=[one for one in place.history.messages if "role" in one],
                tools=tools,
                live=True,
                may_reuse=False,  # the provider answers in any case
                lists_before=bool(tools),
                place=place,
                only_pinned=laid.is_full,
                kind=labels.kind,
                scope=labels.scope,
                metadata=metadata,
                sign=lambda _: check_wanted(),
            )
        )
        if of_first_try is not None:
            laid = of_first_try  # its steps were taken, and signed, under that guidance
        else:
            lessons = {one.id: one.text for one in episode.lessons}
            laid.add(self._episode_store.get(episode.id), lessons, shape)
            if first is None and steps_of(found.steps):
                # The start of this loop was forgotten, or passed on without learning.
                laid.layout = replace(laid.layout, prefix_holds=False)
        untrusted = self._is_untrusted(place, asked)
        return Relay(episode.id, [], episode=episode, untrusted=untrusted), laid

    def _is_untrusted(self, place: Place, asked: Asked) -> bool:
        previous, history = place.previous, place.history
        if previous is not None and previous.untrusted:
            return True
        # The turns before the last were looked at in their time.
        unseen = history.turns[-1].start if place.is_sure and history.turns else 0
        # Anthropic's tool results may share a message with the task.
        tasks = [one for one in asked.messages if one.get("role") == "user"][-1:]
        steps = steps_of([*history.messages[unseen:], *tasks])
        return not are_trusted(steps, self._settings.trusted_tools)


def _keys_of(relay: Relay, reply: Reply, system: str | None) -> list[str | None]:
    """By which a later request may lead to this episode."""
    messages = reply.messages
    return [
        relay.request_key,
        *map(reply_keys.id_key, (reply.id, relay.conversation_id)),
        *map(reply_keys.token_key, reply.retry_tokens),
        *reply_keys.mark_keys(messages),
        reply_keys.compaction_key(messages),
        reply_keys.call_key(messages, *relay.turn) if relay.turn else None,
        reply_keys.call_key(messages, *relay.turn, system) if relay.turn else None,
        _waiting_key(reply.id) if reply.is_running else None,
    ]


def _guidance(wire: Wire, asked: Asked, found: Found, shape: Shape, laid: Laid) -> Guidance:
    placed = laid.placement(shape)
    notes = {found.tasks[number]: text for number, text in placed.notes.items()}
    return Guidance(placed.system, notes, advising.placed(wire, asked, found, laid))


def _said(asked: Asked, output: str | None) -> str:
    if asked.token is None:
        return ""
    if not asked.messages:
        return output or ""
    last = plain_messages(asked.messages[-1:])
    return "".join(one["content"] for one in last if one["role"] == "assistant")


def _waiting_key(reply_id: str) -> str:
    return digest("waiting", reply_id)
