/** A file or folder to search, and what in it must stay unseen. */
export interface SearchScope {
  /** A real path. */
  root: string;
  /** How results name it: empty for the caller's own directory. */
  label: string;
  /** Deny rules, each list with the project that its relative paths start from. */
  denied: { rules: string[]; project: string }[];
  /** Wakeful's home, as a real path. Left out where the root is known to hold nothing secret. */
  home?: string | undefined;
  hidden: string[];
  sandboxed: boolean;
  /** The values to mask before a line is cut. */
  secrets: readonly string[];
  /** Those of credential files, which are masked in every other file. */
  credentials: readonly string[];
  withholdsCredentials: boolean;
}

export interface GrepQuery {
  pattern: string;
  glob?: string | undefined;
  ignore_case: boolean;
  context: number;
  files_only: boolean;
}

export interface FileJobs {
  "files.grep"(args: { scope: SearchScope; query: GrepQuery }): Promise<string>;
  "files.glob"(args: { scope: SearchScope; pattern: string }): Promise<string>;
}
