// The conversations in the sidebar.

import { api, session, withQuery } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { navigate, recountReview } from "../lib/router.js";
import { ask, button, field, menu } from "../lib/ui.js";

const PATH = "/api/chat/conversations";

export function conversationList(aside, { signal, current, onRename }) {
  let items = [];

  async function load(known = []) {
    const page = await api.get(PATH, { offset: known.length }, { signal });
    items = [...new Map([...known, ...page.items].map((one) => [one.id, one])).values()];
    fill(
      aside,
      button(t("New chat"), () => navigate("/chat"), { icon: "plus", look: "chat-start" }),
      items.length > 0 && h("h2.sidebar-heading", t("Conversations")),
      h("ul.chat-list", items.map(row)),
      page.more && button(t("Show more"), () => load(items), { look: "ghost small" }),
    );
  }

  function row(conversation) {
    const { id, title } = conversation;
    const actions = [
      { label: t("Rename"), icon: "edit", action: () => rename(conversation) },
      { label: t("Delete"), icon: "trash", danger: true, action: () => remove(conversation) },
    ];
    return h(
      "li",
      h("a.nav-item", { href: `#/chat/${id}`, title, "aria-current": id === current() ? "page" : null }, h("span.truncate", title)),
      !session.demo && menu(actions, t("Options for “{title}”", { title })),
    );
  }

  function rename({ id, title }) {
    const input = h("input", { name: "title", value: title, required: true, maxlength: 120 });
    ask(t("Rename the conversation"), field(t("Title"), input), async (values) => {
      const renamed = await api.patch(`${PATH}/${id}`, values);
      if (id === current()) onRename(renamed.title);
      await load();
    });
    input.select();
  }

  async function remove({ id, title }) {
    const content = [
      h("p.muted", t("“{title}” and the assistant's memories of it are erased for good.", { title })),
      h("label.check", h("input", { type: "checkbox", name: "forget_lessons" }), t("Also erase the lessons that it taught")),
    ];
    const erase = (values) => api.delete(withQuery(`${PATH}/${id}`, values));
    if (!(await ask(t("Delete this conversation?"), content, erase, { submit: t("Delete"), danger: true }))) return;
    recountReview();
    if (id === current()) navigate("/chat", { replace: true });
    else await load();
  }

  return { load, titleOf: (id) => items.find((one) => one.id === id)?.title };
}
