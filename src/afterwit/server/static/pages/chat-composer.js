// The message box. A draft stays until the server has saved it, across a reload too.

import { fill, h, isSendKey } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { attempt, iconButton } from "../lib/ui.js";

const SHORT_LINE = 200;

export function composer({ draftKey, onSend, onStop }) {
  let pasted = [];
  let busy = false;
  // Enter is the only way to a new line on a touch screen.
  const hasKeyboard = matchMedia("(pointer: fine)").matches;
  const box = h("textarea", {
    rows: 1,
    dir: "auto",
    placeholder: t("Ask anything"),
    "aria-label": t("Message"),
    oninput: changed,
    onpaste: (event) => notePaste(event.clipboardData),
    ondrop: (event) => notePaste(event.dataTransfer),
    onkeydown(event) {
      if (event.key === "Escape" && busy && !event.isComposing) stop.click();
      if (!isSendKey(event) || !hasKeyboard) return;
      event.preventDefault();
      if (!busy) send.click();
    },
  });
  const problem = h("p.problem", { role: "alert" });
  const send = iconButton("send", t("Send"), submit, { class: "primary square" });
  const stop = iconButton("stop", t("Stop"), () => attempt(onStop).then(focus), { class: "square", hidden: true });

  function notePaste(transfer) {
    pasted.push(transfer.getData("text").replace(/\r\n?/g, "\n"));
  }

  function changed() {
    if (!box.value) pasted = [];
    if (box.value) sessionStorage.setItem(draftKey(), JSON.stringify({ text: box.value, pasted }));
    else sessionStorage.removeItem(draftKey());
    send.disabled = !box.value.trim();
    box.style.height = "auto";
    box.style.height = `${box.scrollHeight}px`;
  }

  function focus() {
    if (hasKeyboard) box.focus();
  }

  async function submit() {
    const [message, key] = [box.value, draftKey()];
    // One short line that is the whole message is the user's to say, wherever it was written.
    const isAdopted = (part) => part.trim() === message.trim() && part.length <= SHORT_LINE && !part.trim().includes("\n");
    fill(problem);
    try {
      await onSend(message, pasted.filter((part) => !isAdopted(part)).slice(-100));
    } catch (error) {
      if (error.status === undefined) throw error;
      return fill(problem, error.message);
    }
    sessionStorage.removeItem(key);
    if (box.value.startsWith(message)) box.value = box.value.slice(message.length);
    if (box.isConnected) changed();
    focus();
  }

  return {
    element: h(".chat-composer", problem, h(".chat-box", box, send, stop)),
    start() {
      const draft = JSON.parse(sessionStorage.getItem(draftKey())) ?? { text: "", pasted };
      [box.value, pasted] = [draft.text, draft.pasted];
      changed();
      focus();
    },
    suggest(text) {
      [box.value, pasted] = [text, []];
      changed();
      box.focus();
    },
    setBusy(value) {
      busy = send.hidden = value;
      stop.hidden = !value;
    },
  };
}
