import { session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { ask, badge, field, menu } from "../lib/ui.js";
import { lastUsed, statusBadge } from "../lib/words.js";
import { audience, Collection } from "./knowledge.js";

export default async function (view, route) {
  const list = new Collection("facts", route, {
    description: t("Reference knowledge. A fact goes into a prompt when it is close to the task."),
    add: { label: t("Add fact"), action: () => add(list) },
    file: {
      accept: ".txt,.md,.csv,.tsv,.json,.jsonl",
      hint: t(
        "Text with one fact a line, or CSV or JSON with the columns text and source. Up to 5 MB.",
      ),
    },
    clearing: { question: t("Clear all facts?") },
    empty: {
      icon: "file",
      title: t("No facts yet"),
      text: t("Add what a model cannot know, such as your opening hours or your team's terms."),
    },
    row: (fact) => [
      h(".grow.stack.tight", h("p.text", { dir: "auto" }, fact.text), about(fact)),
      !session.demo && actions(list, fact),
    ],
  });
  await list.draw(view);
}

function about(fact) {
  return h(
    ".meta",
    fact.status === "proposed" && statusBadge("proposed"),
    fact.status === "archived" && badge(t("Archived"), "outline"),
    audience(fact),
    fact.source && h("span.truncate", t("Source: {source}", fact)),
    fact.episode_id && h("a", { href: `#/memories/${fact.episode_id}` }, t("Where it came from")),
    h("span", lastUsed(fact.last_used_at)),
  );
}

function actions(list, fact) {
  const set = (status) => () => list.update(fact, { status });
  return menu([
    fact.status !== "active" && {
      label: fact.status === "proposed" ? t("Approve") : t("Restore"),
      icon: "check",
      action: set("active"),
    },
    fact.status !== "archived" && { label: t("Archive"), icon: "archive", action: set("archived") },
    {
      label: t("Delete"),
      icon: "trash",
      danger: true,
      action: () => list.remove(fact, t("Delete this fact?")),
    },
  ]);
}

function add(list) {
  const fields = [
    field(
      t("Fact"),
      h("textarea", { name: "text", rows: 3, required: true, maxlength: 4000, dir: "auto" }),
    ),
    field(t("Source (optional)"), h("input", { name: "source", maxlength: 4000 })),
  ];
  return ask(t("Add fact"), fields, ({ text, source }) =>
    list.create({ text, source: source.trim() || null }),
  );
}
