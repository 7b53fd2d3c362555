// What the pages call the API's statuses, types and authors.

import { relative, t } from "./i18n.js";
import { badge } from "./ui.js";

export const STATUSES = {
  pinned: {
    label: t("Pinned"),
    tone: "accent",
    meaning: t("A person said so. It is always applied, and no model changes it."),
  },
  proven: {
    label: t("Proven"),
    tone: "good",
    meaning: t("Trials showed that it helps. It is still left out now and then, to check."),
  },
  trial: {
    label: t("On trial"),
    tone: "",
    meaning: t("It is left out at random, to measure whether it helps."),
  },
  proposed: {
    label: t("Proposed"),
    tone: "warn",
    meaning: t("It is not applied until you approve it."),
  },
  retired: {
    label: t("Retired"),
    tone: "outline",
    meaning: t("It is not applied, and will not be learned again."),
  },
};

export const TYPES = {
  GENERAL_LEARNING: t("General learning"),
  RESPONSE_PRINCIPLE: t("Response principle"),
  BEHAVIORAL_ADJUSTMENT: t("Behavioral adjustment"),
  CORE_RULE: t("Core rule"),
};

export const VERDICTS = {
  helps: t("Helps"),
  harms: t("Harms"),
  "no effect": t("No effect"),
  undecided: t("Not enough evidence yet"),
};

const AUTHORS = {
  person: t("By a person"),
  model: t("By a model"),
  check: t("By a check"),
  evidence: t("By the evidence"),
  reflection: t("By reflection"),
  inbox: t("By the error inbox"),
};

export const uses = ({ applied, withheld }) =>
  t("{count} graded use|{count} graded uses", { count: applied + withheld });
export const lastUsed = (moment) =>
  moment ? t("Used {when}", { when: relative(moment) }) : t("Not used yet");
export const by = (author) => AUTHORS[author] ?? author;
export const statusBadge = (status) => badge(STATUSES[status].label, STATUSES[status].tone);
