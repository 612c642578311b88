// What to send to each operation. A key is the operation's name, and after it a word or two for a further case.
// Each function readies the world, and returns the input. `own` calls as whoever will send it.
import { makeRepo } from "../../test/support/git.js";
import { reach } from "../../test/support/work.js";
import { GROUP, PLAN } from "./world.js";

/** Operations that no door times, and why. */
export const EXEMPT = {
  daemon_stop: "it ends the daemon; the stop is timed with the start",
  host_news: "it waits for a notice",
  reply_to_thread: "only an item's own worker may call it",
  report_result: "only an item's own worker may call it",
  set_mr_labels: "it waits for GitHub",
  command_hold: "it lasts as long as its command",
  pair_phone: "it waits for an ntfy server",
  ...Object.fromEntries(
    ["add", "check", "pull", "remove"].map((verb) => [`machine_${verb}`, "it waits for another machine"]),
  ),
};

const nothing = () => ({});
const item = async (id, more) => ({ work_item_id: await id, ...more });
const onGated = ({ seeds }) => item(seeds.gated);
const onIdle = ({ seeds }) => ({ session: seeds.idle });
const onLong = ({ seeds }) => ({ session: seeds.long });
const finished = async (_, own) => ({ id: (await own("bash", { command: "seq 1000" })).id });

async function running(world, own, pty = false) {
  const { id } = await own("shell_spawn", { command: "cat", pty });
  world.later("shell_kill", { id });
  return id;
}

async function otherRepo(world, isConnected) {
  const path = makeRepo(world.path("repo"));
  if (isConnected) await world.call("ensure_repo", { path, test_command: "true" });
  world.later("disconnect_repo", { repo: path });
  return path;
}

const shell = {
  bash: () => ({ command: "echo hi" }),
  shell_spawn: () => ({ command: "true" }),
  shell_wait: finished,
  shell_read: finished,
  shell_write: async (world, own) => ({ id: await running(world, own), text: "hi\n", eof: true }),
  shell_kill: async (world, own) => ({ id: await running(world, own) }),
  shell_list: nothing,
  "shell_list all": () => ({ all: true }),
  command_start: () => ({ command: "echo hi" }),
  command_output: finished,
  command_search: async (...args) => ({ ...(await finished(...args)), phrase: "1" }),
  command_input: async (world, own) => ({ id: await running(world, own), data: btoa("hi\n") }),
  command_resize: async (world, own) => ({ id: await running(world, own, true), columns: 100, rows: 40 }),
  host_attach: nothing,
  host_expects: nothing,
  host_claim: () => ({ max_chars: 1000 }),
  host_settle: () => ({ seen: true }),
};

async function armed(world, own) {
  const { id } = await own("watch", { after_s: 3600 });
  world.later("unwatch", { id });
  return id;
}

export async function heldGroup(world, own) {
  const group = world.name("held");
  await world.call("queue_set", { group, parallel: 1, paused: true });
  await own("command_start", { command: "true", group });
  world.later("queue_cancel", { group });
  return group;
}

const waiting = {
  watch: () => ({ after_s: 0.01 }),
  unwatch: async (world, own) => ({ id: await armed(world, own) }),
  watch_list: nothing,
  "bash queued": () => ({ command: "true", group: GROUP }),
  "shell_list of a group": () => ({ group: GROUP }),
  shell_rerun: async (world) => ({ id: await world.job("true") }),
  dismiss_failures: async (world) => ({ id: await world.job("false") }),
  queue_list: nothing,
  queue_set: () => ({ group: GROUP, parallel: 2 }),
  queue_wait: () => ({ group: GROUP }),
  queue_cancel: async (world, own) => ({ group: await heldGroup(world, own) }),
  schedule_list: nothing,
  schedule_run: () => ({ name: "yearly" }),
  machine_list: nothing,
  unpair_phone: nothing,
};

const sessions = {
  ask: ({ repo }) => ({ prompt: "Answer", cwd: repo }),
  session_start: ({ repo }) => ({ prompt: "Answer", cwd: repo }),
  session_send: async (world) => ({ session: await world.session(), text: "Go on" }),
  session_create: ({ repo }) => ({ cwd: repo }),
  session_prompt: async (world) => ({ session: await world.session(), text: "Go on" }),
  session_options: onIdle,
  async session_model(world) {
    const session = await world.session();
    return { session, model: (await world.call("session_show", { session })).model };
  },
  session_diff: async (world) => ({ session: await world.session("Answer", { cwd: world.repo }) }),
  session_undo: async (world) => ({ session: await world.session("Answer", { cwd: world.repo }) }),
  session_wait: onIdle,
  session_list: nothing,
  "session_list all": () => ({ all: true }),
  "session_list paused": () => ({ status: "paused" }),
  session_show: onIdle,
  "session_show long": onLong,
  "session_follow long": onLong,
  "session_history long": onLong,
  "session_timeline long": onLong,
  "session_fork long": onLong,
  session_interrupt: async (world) => ({ session: await world.session("Keep busy") }),
  async session_withdraw(world) {
    const session = await world.session("Ask me");
    await world.call("session_send", { session, text: "Never mind" });
    return { session };
  },
  async session_resume(world) {
    const session = await world.session("Look around", { mode: "auto", budget_usd: 1e-9 });
    world.later("session_close", { session });
    return { session, budget_usd: 2e-9 };
  },
  session_compact: async (world) => ({ session: await world.session() }),
  session_close: async (world) => ({ session: await world.session() }),
  permissions_list: nothing,
  permissions_allow: async (world) => ({ id: await world.approval() }),
  permissions_deny: async (world) => ({ id: await world.approval() }),
  "permissions_mode long": (world) => ({ ...onLong(world), mode: "edit" }),
};

const events = {
  read_events: nothing,
  "read_events of a rare type": () => ({ type: "daemon.started" }),
  "read_events of a sparse type": () => ({ type: "work_item_completed", limit: 1000 }),
  "read_events of a session": onIdle,
  "read_events of an item": onGated,
  follow_events: () => ({ wait: false }),
  events_head: nothing,
  fire_trigger: () => ({ name: "bench", text: "hi" }),
  fire_triggers: () => ({ name: "bench", texts: Array(1000).fill("hi") }),
  stats: nothing,
  overview: nothing,
  control_plane: nothing,
  "control_plane filtered": () => ({ filter: "actor.crashed" }),
  find_activities: () => ({ of: "sessions" }),
  "find_activities searched": () => ({ of: "commands", words: "no such" }),
  start_choices: nothing,
  daily_spend: nothing,
  control_link: nothing,
};

const admin = {
  daemon_status: nothing,
  restart_actor: () => ({ name: "event-sources" }),
  reload_config: nothing,
  trust_project: ({ repo }) => ({ cwd: repo, revoke: true }),
  config_problems: nothing,
  plugin_list: nothing,
  list_keys: nothing,
  check_models: nothing,
  store_key: () => ({ provider: "openai", key: "not-a-real-key" }),
  remove_key: () => ({ provider: "openai" }),
};

const filing = (world) => ({ title: world.name("Retry"), repo: world.repo });

const items = {
  list_work_items: nothing,
  "list_work_items by status": () => ({ status: "needs_human" }),
  get_work_item: onGated,
  show_work_item: onGated,
  get_gate_artifact: onGated,
  get_attachment: (world) => item(world.filed(), { kind: "plan" }),
  create_work_item: filing,
  approve_gate: (world) => item(world.stopped("gated")),
  reject_gate: (world) => item(world.stopped("gated"), { note: "Say more" }),
  pause_work_item: (world) => item(world.active()),
  unblock_work_item: (world) => item(world.filed("busy", { depends_on: [world.seeds.paused] })),
  resume_work_item: (world) => item(world.filed()),
  retry_work_item: (world) => item(world.stopped("failing")),
  raise_budget: (world) => item(world.stopped("gated", { budget_usd: 1e-9 }), { budget_usd: 5 }),
  skip_work_item: (world) => item(world.stopped("failing")),
  complete_work_item: (world) => item(world.filed(), { reason: "Done by hand" }),
  cancel_work_item: (world) => item(world.filed(), { reason: "Not needed" }),
  escalate_work_item: (world) => item(world.stopped("failing"), { message: "Why?" }),
  set_chain: (world) => item(world.filed("gated"), { chain: "failing" }),
  set_attachments: (world) => item(world.filed(), { plan: `${world.repo}/${PLAN}` }),
  set_agent_overrides: (world) => item(world.filed(), { effort: "high" }),
  set_node_overrides: (world) => item(world.filed(), { node_id: "do", effort: "high" }),
  set_work_item_policy: (world) => item(world.filed(), { clear: true }),
  report_progress: (world) => item(world.active(), { task: 1 }),
  async merge_work_item(world) {
    const work_item_id = await world.filed("changing", { autostart: true });
    await reach(world.scratch, work_item_id, "completed");
    return { work_item_id, squash: true };
  },
  abandon_work_item: (world) => item(world.filed()),
  archive_work_item: (world) => item(world.ended(), { yes: true }),
  async restore_work_item(world) {
    const work_item_id = await world.ended();
    await world.call("archive_work_item", { work_item_id, yes: true });
    return { work_item_id };
  },
  lint_chains: nothing,
  list_harnesses: nothing,
  show_chain: nothing,
  permission_request: () => ({ tool_name: "Bash", input: { command: "ls" } }),
};

const review = {
  search: () => ({ q: "importer backoff" }),
  reindex: nothing,
  list_threads: onGated,
  compare_changes: onGated,
  diff_file: ({ seeds }) => item(seeds.gated, seeds.file),
  place_threads: ({ seeds }) => item(seeds.gated, { tree: seeds.file.to }),
  add_review_comment: ({ seeds }) => item(seeds.gated, { body: "Why so?" }),
  discard_draft: async (world) => ({ thread_id: await world.thread({ sent: false }) }),
  resolve_thread: async (world) => ({ thread_id: await world.thread({ sent: true }) }),
  async reopen_thread(world) {
    const thread_id = await world.thread({ sent: true });
    await world.call("resolve_thread", { thread_id });
    return { thread_id };
  },
  submit_review: ({ seeds }) => item(seeds.gated, { outcome: "comment", summary: "Fine so far" }),
  ensure_repo: async (world) => ({ path: await otherRepo(world, false) }),
  list_repos: nothing,
  update_repo: ({ repo }) => ({ repo, test_command: "true" }),
  verify_repo: async (world) => ({ repo: await otherRepo(world, true) }),
  disconnect_repo: async (world) => ({ repo: await otherRepo(world, true) }),
};

export const CALLS = { ...shell, ...waiting, ...sessions, ...events, ...admin, ...items, ...review };
