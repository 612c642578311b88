export const THREAD_LABELS = ["must_fix", "question", "nit"] as const;
export const DIFF_SIDES = ["old", "new"] as const;
export const CLAIMS = ["fixed", "answered", "should_fix"] as const;
export const REVIEW_OUTCOMES = ["comment", "request_changes", "approve"] as const;

export type DiffSide = (typeof DIFF_SIDES)[number];

export interface ThreadComment {
  id: string;
  /** `human`, `assistant`, or the node of the agent that replied. */
  author: string;
  body: string;
  suggestion: string | null;
  claim: (typeof CLAIMS)[number] | null;
  /** Which opening of the thread's gate it was written at or after. */
  attempt: number | null;
  /** The review that sent it. Null in a draft, and in an agent's reply. */
  review_id: string | null;
  draft: boolean;
  created_at: string;
}

/** Where a thread points: at the whole change, a file, or a range. `side` is that of `end_line`. */
export interface Anchor {
  file_path: string | null;
  side: DiffSide | null;
  start_side: DiffSide | null;
  start_line: number | null;
  end_line: number | null;
}

export interface Thread extends Anchor {
  id: string;
  work_item_id: string;
  gate: string | null;
  node_id: string | null;
  quote: string | null;
  anchor_sha: string;
  /** The tree that its lines are counted in, which has the uncommitted work too. By default that of `anchor_sha`. */
  anchor_tree?: string;
  label: (typeof THREAD_LABELS)[number] | null;
  state: "open" | "claimed" | "resolved";
  draft: boolean;
  comments: ThreadComment[];
}

/** A thread whose lines are counted in another version. It keeps its own where they have since been changed. */
export interface PlacedThread extends Thread {
  outdated: boolean;
}

export interface Review {
  id: string;
  work_item_id: string;
  outcome: (typeof REVIEW_OUTCOMES)[number];
  summary: string | null;
  gate: string | null;
  head_sha: string | null;
}

export interface ReviewReceipt {
  review_id: string;
  outcome: Review["outcome"];
  gate: string | null;
  reply_agent?: boolean;
  target?: string;
  target_reason?: string;
  action?: string;
}

export interface ChangedFile {
  path: string;
  old_path?: string;
  status: "added" | "modified" | "deleted" | "renamed";
  binary: boolean;
  additions: number;
  deletions: number;
  /** The nodes that changed it, in the order in which they first did. */
  touched_by: string[];
  /** The diff masks a secret in a line that is added, or has no text of a credential file. */
  adds_secret?: true;
}

export interface Comparison {
  from: { target: string; sha: string; tree: string };
  to: { target: string; sha: string; tree: string };
  /** Whether the branch was rebased in between. */
  rebased: boolean;
  files: ChangedFile[];
  /** The files by the node that last changed them; null for those that no node did. */
  groups: { node_id: string | null; files: string[] }[];
  diff: string;
  untracked: string[];
  truncated: boolean;
  ignore_whitespace: boolean;
  /** Names the files as shown, for an approval. Only a comparison of all files with `latest` has one. */
  digest?: string;
}

export interface DocumentLinks {
  work_item_id?: string;
  node_id?: string;
  session_id?: string;
}

export interface SearchDocument extends DocumentLinks {
  repo: string;
  source_kind: "artifact" | "session_summary";
  kind: string;
  title: string;
  path?: string;
  content: string;
}

export interface SearchResult extends Pick<SearchDocument, "repo" | "kind" | "source_kind" | "title"> {
  id: number;
  path: string | null;
  snippet: string;
  /** BM25; higher is better. */
  score: number;
  links: DocumentLinks;
}
