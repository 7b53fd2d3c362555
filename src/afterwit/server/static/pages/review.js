import { api, session } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { fromServer, t } from "../lib/i18n.js";
import { recountReview } from "../lib/router.js";
import { ask, badge, button, empty, field, pageHeader, time, toast } from "../lib/ui.js";
import { by, TYPES } from "../lib/words.js";
import { audience } from "./knowledge.js";

export default async function (view, { signal }) {
  const cards = h(".stack", { tabindex: -1 });

  async function read() {
    const { lessons, prompts, facts } = await api.get("/api/review", {}, { signal });
    const proposals = [...lessons.map(ofLesson), ...prompts.map(ofPrompt), ...facts.map(ofFact)];
    const nothing = empty(
      "check",
      t("Nothing to review"),
      t(
        "A lesson waits here when it came from a web page or a book, would change a core rule, or needs a person for another reason.",
      ),
    );
    fill(
      cards,
      proposals.length ? proposals.map((proposal) => card(proposal, decided)) : h(".card", nothing),
    );
  }

  async function decided(message) {
    toast(message);
    recountReview();
    await read();
    cards.focus({ preventScroll: true });
  }

  await read();
  fill(
    view,
    h(
      ".page",
      pageHeader(
        t("Review"),
        t(
          "Proposed lessons, prompt changes and inbox rules. None is applied until you approve it.",
        ),
      ),
      cards,
    ),
  );
}

function ofLesson({ lesson, replaces }) {
  const path = `/api/lessons/${lesson.id}`;
  const approve = () => api.post(`${path}/activate`);
  return {
    item: lesson,
    label:
      lesson.author === "inbox"
        ? t("Inbox rule")
        : lesson.type === "CORE_RULE"
          ? TYPES.CORE_RULE
          : t("Lesson"),
    replaced: replaces.map(({ text }) => text),
    more: `#/lessons/${lesson.id}`,
    approve,
    approveAs: (text) => api.patch(path, { text }).then(approve),
    reject: () => api.patch(path, { status: "retired" }),
  };
}

function ofPrompt({ prompt, current }) {
  const set = (status) => api.patch(`/api/prompts/${prompt.id}`, { status });
  return {
    item: prompt,
    label: t("Prompt change"),
    replaced: current ? [current.text] : [],
    approve: () => set("active"),
    approveAs: (text) =>
      api.post("/api/prompts", { text, kind: prompt.kind }).then(() => set("retired")),
    reject: () => set("retired"),
  };
}

function ofFact(fact) {
  const set = (status) => api.patch(`/api/facts/${fact.id}`, { status });
  return {
    item: { ...fact, author: "model" },
    label: t("Fact"),
    replaced: [],
    more: fact.episode_id && `#/memories/${fact.episode_id}`,
    approve: () => set("active"),
    approveAs: (text) =>
      set("archived").then(() =>
        api.post("/api/facts", { text, source: fact.source, scope: fact.scope }),
      ),
    reject: () => set("archived"),
  };
}

function card({ item, label, replaced, more, approve, approveAs, reject }, decided) {
  async function edit() {
    const area = h("textarea", {
      name: "text",
      rows: item.text.length > 400 ? 12 : 4,
      required: true,
      dir: "auto",
      value: item.text,
    });
    const save = ({ text }) => (text === item.text ? approve() : approveAs(text));
    if (
      await ask(t("Edit"), field(label, area), save, {
        submit: t("Save and approve"),
        look: "wide",
      })
    )
      await decided(t("Approved"));
  }
  const buttons = [
    button(t("Reject"), () => reject().then(() => decided(t("Rejected"))), { look: "ghost" }),
    button(t("Edit"), edit),
    button(t("Approve"), () => approve().then(() => decided(t("Approved"))), {
      icon: "check",
      look: "primary",
    }),
  ];
  return h(
    "article.card.stack.proposal",
    h(
      ".meta",
      badge(label, "warn"),
      audience(item),
      h("span", by(item.author)),
      time(item.created_at),
    ),
    h("p.lead.text", { dir: "auto" }, item.text),
    replaced.map((text) =>
      h(".quote.small", h("b", t("It would replace")), h("p.text.muted", { dir: "auto" }, text)),
    ),
    item.reason ? h("p.muted.small.text", fromServer(item.reason)) : null,
    h(
      ".row",
      h("span.grow.small", more && h("a", { href: more }, t("Details"))),
      !session.demo && h(".buttons", buttons),
    ),
  );
}
