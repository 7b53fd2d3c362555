// The OpenAPI document, drawn here because the usual viewers load scripts from other sites.

import { api } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { t } from "../lib/i18n.js";
import { setTitle } from "../lib/router.js";
import { badge } from "../lib/ui.js";
import { section } from "./knowledge.js";
import { settingsPage } from "./settings.js";

const TONES = { get: "accent", post: "good", put: "warn", patch: "warn", delete: "bad" };
const DEPTH = 3;

export default async function (view, { signal }) {
  const { paths, components } = await api.get("/openapi.json", {}, { signal });
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ ...operation, path, method })),
  );
  const groups = Object.entries(Object.groupBy(operations, ({ tags }) => tags?.[0] ?? ""));
  setTitle(t("API"));
  fill(
    view,
    settingsPage(
      "#/reference",
      h(
        "p.muted.small",
        t("The pages use this API, and so can you."),
        " ",
        h("a", { href: "/openapi.json", target: "_blank" }, "openapi.json"),
      ),
      h("pre.block", `curl -H "Authorization: Bearer $TOKEN" ${location.origin}/api/lessons`),
      groups.map(([tag, members]) =>
        h(
          "section.stack.tight",
          h("h2", tag),
          h(
            ".list.operations",
            members.map((one) => operation(one, components.schemas)),
          ),
        ),
      ),
    ),
  );
}

function operation(
  { method, path, summary, description, parameters = [], requestBody, responses },
  schemas,
) {
  const block = (title, content) => {
    const schema = Object.values(content ?? {})[0]?.schema;
    return (
      schema &&
      Object.keys(schema).length > 0 &&
      section(title, h("pre.block", outline(schema, schemas)))
    );
  };
  const lines = parameters.map(
    ({ name, required, schema }) => `${name}${required ? "" : "?"}: ${outline(schema, schemas)}`,
  );
  return h(
    "details",
    h(
      "summary",
      badge(method.toUpperCase(), TONES[method]),
      h("code", path),
      h("span.muted.small", summary),
    ),
    h(
      ".stack",
      description && h("p.small", description),
      lines.length > 0 && section(t("Parameters"), h("pre.block", lines.join("\n"))),
      block(t("Request"), requestBody?.content),
      block(t("Reply"), Object.values(responses)[0].content),
    ),
  );
}

/** A schema as one would write its type. */
function outline(schema, schemas, depth = 0) {
  const inner = (one, deeper = 0) => outline(one, schemas, depth + deeper);
  if (schema.$ref) {
    const name = schema.$ref.split("/").pop();
    return depth < DEPTH ? inner(schemas[name]) : name;
  }
  if (schema.anyOf) return schema.anyOf.map((one) => inner(one)).join(" | ");
  if (schema.enum) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
  if (schema.items) return `[${inner(schema.items)}]`;
  if (!schema.properties) return schema.format ?? schema.type ?? "any";
  const indent = "  ".repeat(depth);
  const fields = Object.entries(schema.properties).map(
    ([name, one]) =>
      `${indent}  ${name}${schema.required?.includes(name) ? "" : "?"}: ${inner(one, 1)}\n`,
  );
  return `{\n${fields.join("")}${indent}}`;
}
