// OpenClaw awaits this inside its gateway, with no time-out, so it never blocks and never throws.
import { execFile } from "node:child_process";
import { appendFile, mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";

const REMINDER = "SELF_IMPROVEMENT_REMINDER.md";

const beside = (name) => readFile(new URL(name, import.meta.url), "utf8");

function scan({ command: [program, ...options], timeoutMs }, workspace) {
  return new Promise((resolve, reject) => {
    const child = execFile(
      program,
      [...options, `--workspace=${workspace}`],
      { windowsHide: true },
      (error) => {
        clearTimeout(timer);
        error ? reject(error) : resolve();
      },
    );
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error(`The scan took over ${timeoutMs} ms, and was stopped.`));
    }, timeoutMs);
  });
}

async function logFault(path, error) {
  const cause = String(error.message).replace(/\s+/g, " ").slice(0, 500);
  await mkdir(dirname(path), { recursive: true });
  await appendFile(path, `${new Date().toISOString()} openclaw: ${cause}\n`);
}

export default async function handler(event) {
  const context = event?.context;
  if (event?.type !== "agent" || event.action !== "bootstrap" || !context?.workspaceDir) return;
  let settings;
  try {
    settings = JSON.parse(await beside("afterwit.json"));
    // The same text for everyone: group chats get it too, and must not see private memory.
    const content = await beside("reminder.md");
    const path = join(context.workspaceDir, REMINDER);
    const files = (context.bootstrapFiles ??= []);
    if (!files.some((file) => file.path === path)) {
      files.push({ name: REMINDER, path, content, missing: false });
    }
    await scan(settings, context.workspaceDir);
  } catch (error) {
    await logFault(settings?.faultLog, error).catch(() => {});
  }
}
