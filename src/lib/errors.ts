/** A refusal as it crosses a thread or a socket. Codes follow HTTP. */
export interface RefusalData {
  code: number;
  reason: string;
}

/** An expected failure, worded for the person or agent that asked. */
export class Refusal extends Error implements RefusalData {
  override readonly name = "Refusal";
  readonly code: number;
  readonly reason: string;

  constructor(code: number, reason: string) {
    super(`wakeful: ${code}: ${reason}`);
    this.code = code;
    this.reason = reason;
  }
}

/** With `codes`, only one of those counts. It goes by name, because each bundle has its own copy of the class. */
export function isRefusal(error: unknown, ...codes: readonly number[]): error is Refusal {
  if (!(error instanceof Error) || error.name !== "Refusal") return false;
  return codes.length === 0 || codes.includes((error as Refusal).code);
}

export function messageOf(error: unknown): string {
  if (isRefusal(error)) return error.reason;
  return error instanceof Error ? error.message : String(error);
}

export function toRefusalData(error: unknown): RefusalData {
  return { code: isRefusal(error) ? error.code : 500, reason: messageOf(error) };
}

/** Any error in the one line that a person or an agent is shown. */
export function errorLine(error: unknown): string {
  return (isRefusal(error) ? error : new Refusal(500, messageOf(error))).message;
}

/** A result or a refusal. Thrown errors lose their fields between threads, so they travel as values. */
export type Outcome<T = unknown> = { result: T } | { refusal: RefusalData };

export async function toOutcome<T>(
  work: () => T | Promise<T>,
  onFault?: (error: unknown) => void,
): Promise<Outcome<T>> {
  try {
    return { result: await work() };
  } catch (error) {
    if (!isRefusal(error)) onFault?.(error);
    return { refusal: toRefusalData(error) };
  }
}

export function unwrap<T>(outcome: Outcome<T>): T {
  if ("refusal" in outcome) throw new Refusal(outcome.refusal.code, outcome.refusal.reason);
  return outcome.result;
}
