// Keeps a conversation's turns up to date: it follows an answer, and then what is learned from it.

import { api, isPassing, stream } from "../lib/api.js";
import { fill, h, pause } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { recountReview } from "../lib/router.js";
import { turnView } from "./chat-turn.js";

const RECONNECT_MS = 1500;
const LEARNING_POLL_MS = 1500;
const NEAR_THE_END = 80;

export function thread({ signal, model, onBusy }) {
  const column = h(".chat-turns");
  const announcer = h(".visually-hidden", { "aria-live": "polite" });
  const element = h(".chat-scroller", column, announcer);
  const entries = [];

  function add(turns) {
    const before = entries.at(-1);
    const added = turns.map((turn) => {
      const entry = { turn, revision: 0, view: turnView((action, body) => act(entry, action, body)) };
      column.append(entry.view.element);
      return entry;
    });
    entries.push(...added);
    for (const entry of before ? [before, ...added] : added) show(entry, entry.turn);
    element.scrollTop = element.scrollHeight;
    added.forEach(watch);
  }

  function show(entry, turn, { offline = false } = {}) {
    const sticks = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_THE_END;
    const hasEnded = entry.turn.status === "answering" && turn.status !== "answering";
    if (turn.learned.length !== entry.turn.learned.length) recountReview();
    entry.turn = turn;
    entry.view.update(turn, { offline, isLast: entry === entries.at(-1) });
    onBusy(entries.at(-1).turn.status === "answering");
    if (hasEnded) fill(announcer, turn.status === "done" ? turn.answer : t("The answer was not finished."));
    if (sticks) element.scrollTop = element.scrollHeight;
    // The message may have been an objection to the answer before it.
    const before = entries[entries.indexOf(entry) - 1];
    if (hasEnded && before) refresh(before).catch(() => {});
  }

  async function act(entry, action, body) {
    const turn = await api.post(`${pathOf(entry)}/${action}`, action === "retry" ? { model: model() } : body);
    entry.revision++;
    show(entry, turn);
    if (action.endsWith("undo")) recountReview();
    watch(entry);
  }

  async function refresh(entry) {
    const { revision } = entry;
    const turn = await api.get(pathOf(entry), {}, { signal });
    if (revision === entry.revision) show(entry, turn);
  }

  async function follow(entry) {
    const { revision } = entry;
    for await (const { data } of stream(`${pathOf(entry)}/events`, undefined, { signal })) {
      // What was on its way when the user acted is out of date.
      if (revision !== entry.revision) return;
      show(entry, data);
    }
  }

  async function watch(entry) {
    if (entry.watched) return;
    entry.watched = true;
    while (!signal.aborted && (entry.turn.status === "answering" || entry.turn.learning)) {
      try {
        if (entry.turn.status === "answering") await follow(entry);
        else await pause(LEARNING_POLL_MS).then(() => entry.turn.status === "answering" || refresh(entry));
      } catch (error) {
        if (signal.aborted) break;
        if (error.status === undefined) throw error;
        const offline = isPassing(error);
        const given = { learning: false, ...(entry.turn.status === "answering" && { status: "failed", error: error.message }) };
        show(entry, offline ? entry.turn : { ...entry.turn, ...given }, { offline });
        await pause(RECONNECT_MS);
      }
    }
    entry.watched = false;
  }

  return { element, add, stop: () => act(entries.at(-1), "stop") };
}

const pathOf = (entry) => `/api/chat/turns/${entry.turn.id}`;
