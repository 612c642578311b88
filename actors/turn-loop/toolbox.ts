import type { SessionState } from "#src/domain/sessions/state.ts";
import type { ToolDefinition } from "#src/domain/sessions/transcript.ts";
import { catalogue, operationsWhere } from "#src/runtime/operations/catalogue.ts";
import type { CatalogueEntry } from "#src/runtime/protocol/catalogue.ts";

const BUILT_IN = operationsWhere(({ agent }) => typeof agent === "string");
const THEN_SLEEP = { type: "boolean", description: "End your turn until woken" };

export const mayBeUnconfined = (name: string): boolean => ["bash", "shell_spawn", "watch"].includes(name);
export const wantsUnconfined = ({ unconfined }: Record<string, unknown>): boolean => String(unconfined) === "true";

/** Whether the session's opener lets it use this tool at all. */
export function isPermitted({ brief }: SessionState, name: string): boolean {
  if (!brief || brief.tools.includes(name)) return true;
  return !brief.deny_tools.includes(name) && (brief.allowed_tools?.includes(name) ?? true);
}

/** The operations that the session's model may call by name. */
export function operationTools(state: SessionState): string[] {
  return [...BUILT_IN, ...(state.brief?.tools ?? [])].filter((name) => name in catalogue() && isPermitted(state, name));
}

/** A session that becomes contained later hears of `unconfined` with its new mode, and may use it as well. */
export function definitionOf(name: string, { mode }: SessionState): ToolDefinition {
  const { description, input_schema: schema, canSleep } = catalogue()[name] as CatalogueEntry;
  const unconfined = mode === "contained" && mayBeUnconfined(name) && { unconfined: { type: "boolean" } };
  const properties = { ...schema.properties, then_sleep: THEN_SLEEP, ...unconfined };
  return { name, description, input_schema: canSleep ? { ...schema, properties } : schema };
}

/** Takes `then_sleep` and `unconfined` out of a call's input. They are for the turn loop, and no operation knows them. */
export function splitSleep(name: string, given: Record<string, unknown>): { input: object; wantsSleep: boolean } {
  if (!catalogue()[name]?.canSleep) return { input: given, wantsSleep: false };
  const { then_sleep, unconfined: _unconfined, ...input } = given;
  return { input, wantsSleep: then_sleep === true || then_sleep === "true" };
}

/** True for a call that ends the turn, and false for a command that failed or goes on, which the model must first see. */
export function endsTurn(name: string, payload: unknown): boolean | undefined {
  const { warning, exit_code } = (payload ?? {}) as { warning?: string; exit_code?: number | null };
  if (catalogue()[name]?.endsTurn) return !warning;
  return name === "bash" && exit_code !== 0 ? false : undefined;
}

export function isServerTool(name: string): boolean {
  return name.startsWith("mcp__");
}

export function isOffered(state: SessionState, name: string): boolean {
  return isServerTool(name) ? isPermitted(state, name) : operationTools(state).includes(name);
}

export function isFileTool(name: string): boolean {
  return catalogue()[name]?.agent === "file";
}

export function mayChangeFiles(name: string): boolean {
  return name === "write" || name === "edit" || isServerTool(name) || catalogue()[name]?.agent === "command";
}

export function isShellTool(name: string): boolean {
  return catalogue()[name]?.handler === "shell-host";
}

/** Whether a repeat of the call after a crash finds the first attempt, and gets its real result. */
export function canRepeat(name: string): boolean {
  const row = catalogue()[name];
  return row !== undefined && row.afterCrash !== "unknown";
}
