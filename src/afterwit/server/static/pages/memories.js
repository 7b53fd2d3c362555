import { api, session } from "../lib/api.js";
import { fixed } from "../lib/charts.js";
import { h, prose } from "../lib/dom.js";
import { date, t } from "../lib/i18n.js";
import { attempt, badge, button, time } from "../lib/ui.js";
import { by, statusBadge } from "../lib/words.js";
import { audience, Collection, details, preview, section } from "./knowledge.js";

const PIECES = {
  prompt: t("Prompt"),
  lesson: t("Lesson"),
  comment: t("Comment"),
  fact: t("Fact"),
  example: t("Example"),
};
const METRICS = {
  takeaway: t("Takeaway"),
  response_success_score: t("Success, by a model"),
  future_confidence_score: t("Confidence, by a model"),
};
const DELETING = [
  t("Delete this memory?"),
  t("It leaves its conversation, and the examples and facts that came from it are erased too."),
];

export default async function (view, route) {
  const list = new Collection("memories", route, {
    description: t("Every past task with its answer, its feedback, and what was recalled for it."),
    file: {
      accept: ".json,.jsonl",
      hint: t(
        "JSON or JSON lines with user_input, bot_response, timestamp and metrics. Up to 20 MB.",
      ),
    },
    clearing: {
      question: t("Clear all memories?"),
      warning: t(
        "They leave their conversations, and their grades, examples and facts are erased too. This cannot be undone.",
      ),
    },
    erasingChoices: () =>
      h(
        "label.check",
        h("input", { type: "checkbox", name: "forget_lessons", value: "true" }),
        t("Also erase the lessons that were learned"),
      ),
    empty: {
      icon: "clock",
      title: t("No memories yet"),
      text: t("Each answer is kept here, so that the assistant can look back at it."),
      toChat: true,
    },
    row: (memory) => [
      h(
        ".grow.stack.tight",
        h(
          "div",
          list.link(memory.id, memory.user_input, () => open(list, memory.id)),
          h("p.clamp.muted.small", { dir: "auto" }, preview(memory.bot_response)),
        ),
        h(
          ".meta",
          scoreBadge(memory.score),
          audience(memory),
          time(memory.timestamp),
          takeaway(memory),
        ),
      ),
      list.deleteButton(memory, ...DELETING),
    ],
  });
  await list.draw(view);
  if (route.params[0]) await attempt(() => open(list, route.params[0]));
}

function scoreBadge(score) {
  return (
    score != null &&
    badge(
      t("Score {score}", { score: fixed(score) }),
      score >= 0.8 ? "good" : score < 0.4 ? "bad" : "",
    )
  );
}

function takeaway({ metrics }) {
  return typeof metrics.takeaway === "string" && h("span.truncate", metrics.takeaway);
}

async function open(list, id) {
  const { memory, html, feedback, recalled, learned } = await api.get(
    `${list.path}/${encodeURIComponent(id)}`,
  );
  const shown = (value) =>
    typeof value === "number"
      ? fixed(value)
      : typeof value === "string"
        ? value
        : JSON.stringify(value);
  const remove = async () => (await list.remove(memory, ...DELETING)) && drawer.close();
  const body = h(
    ".stack.roomy",
    section(t("Asked"), h("p.quote.text", { dir: "auto" }, memory.user_input)),
    section(t("Answered"), prose(html)),
    feedback.length > 0 && section(t("Feedback"), h("ul.list.compact", feedback.map(said))),
    learned.length > 0 &&
      section(
        t("Learned from it"),
        h(
          "ul.list.compact",
          learned.map((lesson) => h("li", lessonLink(lesson), statusBadge(lesson.status))),
        ),
      ),
    recalled.length > 0 && section(t("Recalled for it"), h("ul.list.compact", recalled.map(piece))),
    details([
      ...Object.entries(memory.metrics).map(([name, value]) => [
        Object.hasOwn(METRICS, name) ? METRICS[name] : name,
        shown(value),
      ]),
      [t("Kind"), memory.kind],
      [t("Scope"), memory.scope],
      [t("Time"), date(memory.timestamp)],
    ]),
    !session.demo &&
      h(".row", button(t("Delete"), remove, { icon: "trash", look: "small danger" })),
  );
  const drawer = list.drawer(id, t("Memory"), body);
}

const lessonLink = ({ id, text }) => h("a.item-link.clamp.grow", { href: `#/lessons/${id}` }, text);

function said({ source, score, correction, comments }) {
  return h(
    "li",
    h(
      ".grow.stack.tight",
      h(".meta", by(source), scoreBadge(score)),
      correction != null && h("p.text", h("b", t("Correction: ")), correction),
      comments.map((comment) => h("p.text", comment)),
    ),
  );
}

function piece(one) {
  const text = one.type === "lesson" ? lessonLink(one) : h("span.clamp.grow", one.text);
  return h("li", text, one.applied ? badge(PIECES[one.type]) : badge(t("Withheld"), "warn"));
}
