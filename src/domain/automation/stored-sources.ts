export interface SourceWrites {
  /** Refuses with 409 unless the request with this id has left its receipt. */
  "trigger.follows"(requestId: string): void;
  /** Makes these the schedules of `owner`, and says up to when each has been served. A new one begins at `now_ms`. */
  "schedule.keep"(args: { owner: string; keys: string[]; now_ms: number }): number[];
  "schedule.served"(args: { owner: string; key: string; until_ms: number }): void;
  "schedule.fired"(args: { owner: string; key: string; at_ms: number }): void;
}

export interface SourceQueries {
  "schedule.last_fired"(args: { owner: string; key: string }): number | undefined;
}
