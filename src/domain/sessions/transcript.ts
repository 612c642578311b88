// A session's history, in a form that belongs to no provider.

/** In the sandbox of mode `contained`: off the network or, for a repo's own commands, on it. */
export type Confinement = "contained" | "networked";

export interface ToolCall {
  type: "tool_call";
  id: string;
  name: string;
  /** The arguments, or their raw text when that was not a JSON object. */
  input: Record<string, unknown> | string;
  /** While the call is open: what to add to its result, if its command was narrowed. */
  note?: string | undefined;
  /** While the call is open: how it was cleared to run. */
  confinement?: Confinement | undefined;
}

/** A block that only its own API understands, such as signed reasoning. It is replayed unchanged, and only there. */
export interface OpaqueBlock {
  type: "opaque";
  api: string;
  block: unknown;
}

export type AssistantBlock = { type: "text"; text: string } | ToolCall | OpaqueBlock;

export interface Image {
  media_type: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  base64: string;
}

/** A file's content that the agent has seen. */
export interface Sighting {
  /** A real path. */
  path: string;
  digest: string;
  /** The first and last line that it saw, if not all. */
  lines?: [number, number];
  /** It wrote this content itself. */
  written?: boolean;
  /** A secret in it was masked. */
  masked?: true;
}

export interface ToolResult {
  call_id: string;
  text: string;
  is_error: boolean;
  images?: Image[];
  /** Not sent to the model. */
  seen?: Sighting[];
}

export interface AssistantMessage {
  role: "assistant";
  blocks: AssistantBlock[];
}

/** The results of the calls before it, then messages and channel blocks. Either part may be empty, never both. */
export interface UserMessage {
  role: "user";
  results: ToolResult[];
  text: string;
  images?: Image[];
}

export type Message = UserMessage | AssistantMessage;

export interface ToolDefinition {
  name: string;
  description: string;
  input_schema: object;
}
