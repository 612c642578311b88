// What a person does in the mixed load: undoes a contained session, works in an editor and answers from the phone.
// Each round is checked as it ends.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { containmentFault } from "#src/domain/sandbox/contained.ts";
import { openEditor } from "../editors/support.ts";
import { labelsOf, NTFY, ntfyServer, pair, press } from "../notifications/ntfy.ts";
import { git, makeRepo } from "../support/git.js";
import { bash } from "../support/sessions.ts";
import { until } from "../support/wakeful.ts";
import { PATIENCE_MS } from "./night.ts";

export class Desk {
  counts = { undos: 0, editor_prompts: 0, presses: 0 };
  /** The steps that can be taken on this machine. */
  steps = [];
  #rounds = 0;
  #planned = new Map();

  /** `port` is open outside the sandbox. */
  static async open(wakeful, port, hasTrueClock) {
    const desk = Object.assign(new Desk(), { wakeful, port, editor: await openEditor(wakeful) });
    desk.steps.push(() => desk.#promptInEditor());
    if (containmentFault()) console.warn(`The load has no contained sessions: ${containmentFault()}`);
    else {
      // To a clock that is ahead of the file system's, a new file looks older than its turn.
      const files = { edited: "old\n", gone: "old\n", ...(hasTrueClock ? {} : { made: "" }) };
      desk.repo = makeRepo(join(wakeful.root, "contained"), files);
      desk.inRepo = wakeful.connect({ cwd: desk.repo });
      desk.steps.push(() => desk.#undoContained());
    }
    if (!NTFY) console.warn("The load has no phone: ntfy is not on the PATH.");
    else {
      desk.ntfy = await ntfyServer();
      desk.topic = (await pair(wakeful, desk.ntfy, ["--allow"])).topic;
      desk.steps.push(() => desk.#answerFromPhone());
    }
    return desk;
  }

  /** The model's reply, if this is one of our prompts. */
  replyTo(text) {
    const calls = this.#planned.get(/\[desk \d+\]/.exec(text)?.[0]);
    return calls && { calls };
  }

  #promptFor(...calls) {
    const prompt = `[desk ${this.#rounds++}]`;
    this.#planned.set(prompt, calls);
    return prompt;
  }

  /** Resolves to the result of each of its calls. */
  async #finished(session) {
    const { status, stop_reason } = await this.wakeful.call("session_wait", { session, timeout_s: 300 });
    expect(status, stop_reason).toBe("idle");
    const results = await this.wakeful.events("core.tool.*", { session });
    return results.flatMap(({ payload: { data } }) => data.output ?? data.error ?? []);
  }

  /** A command that appends to this file ran once, or perhaps not at all if its keeper died. */
  #expectRanOnce(path, result) {
    const allowed = /exited 0/.test(result) ? ["ran\n"] : ["ran\n", "", undefined];
    expect(result).toMatch(/exited 0|indeterminate|never started/);
    expect(allowed, result).toContain(this.wakeful.read(path));
  }

  async #undoContained() {
    const { wakeful, repo } = this;
    const prompt = this.#promptFor(
      { name: "edit", input: { path: "edited", old_string: "old", new_string: "new" } },
      bash(`echo >${wakeful.project}/escaped; : </dev/tcp/127.0.0.1/${this.port} && >online; rm gone; echo ran >>made`),
    );
    const { id: session } = await this.inRepo.call("ask", { prompt, mode: "contained" });
    const results = await this.#finished(session);
    const about = JSON.stringify(results);
    this.#expectRanOnce(join(repo, "made"), results[1]);
    expect([join(wakeful.project, "escaped"), join(repo, "online")].filter(existsSync), about).toEqual([]);

    if (!results[0].includes("Outcome unknown")) expect(wakeful.read(join(repo, "edited")), about).toBe("new\n");
    const changes = () => git(repo, "status", "--porcelain");
    const contents = () => ["edited", "gone", "made"].map((name) => wakeful.read(join(repo, name)));
    const [changed, left] = [changes().match(/\w+$/gm) ?? [], contents()];
    const { files } = await wakeful.call("session_diff", { session });
    expect(files.map(({ path }) => path).sort(), `recorded: ${about}`).toEqual(changed.sort());
    if (changed.length > 0) {
      await wakeful.call("session_undo", { session, yes: true });
      expect(changes(), `undone: ${about}`).toBe("");
      await wakeful.call("session_undo", { session, redo: true });
      expect(contents(), `redone: ${about}`).toEqual(left);
      await wakeful.call("session_undo", { session, yes: true });
      expect(changes(), `undone again: ${about}`).toBe("");
      this.counts.undos++;
    }
    await wakeful.call("session_close", { session });
  }

  async #promptInEditor() {
    const { wakeful, editor } = this;
    const { sessionId } = await editor.create();
    await editor.agent.request("session/set_mode", { sessionId, modeId: "ask" });
    editor.updates.length = 0;
    const name = `edited-${this.#rounds}`;
    const prompt = editor.prompt(sessionId, this.#promptFor(bash(`echo ran >>${name}`)));
    const { toolCall, answer } = await editor.question(PATIENCE_MS);
    expect([toolCall.title, wakeful.read(name)], "asked once").toEqual([expect.stringContaining(name), undefined]);
    answer("allow_once");
    expect(await prompt).toEqual({ stopReason: "end_turn" });
    const commands = editor.of("tool_call").filter(({ kind }) => kind === "execute");
    expect([editor.text(), commands.length], "shown once").toEqual(["Noted.", 1]);
    this.#expectRanOnce(name, (await this.#finished(sessionId))[0]);
    await wakeful.call("session_close", { session: sessionId });
    rmSync(join(wakeful.project, name), { force: true });
    this.counts.editor_prompts++;
  }

  async #answerFromPhone() {
    const { wakeful, ntfy, topic } = this;
    const name = `allowed-${this.#rounds}.log`;
    const prompt = this.#promptFor(bash(`echo ran >>${name}`));
    const { id: session } = await wakeful.call("ask", { prompt, mode: "ask" });
    const arrived = [];
    const asking = async () => {
      const news = await ntfy.messages(topic, this.lastMessage);
      this.lastMessage = news.at(-1)?.id ?? this.lastMessage;
      arrived.push(...news);
      for (const message of news) if (labelsOf(message).includes("Show next")) await press(message, "Show next");
      const questions = arrived.filter((message) => labelsOf(message).includes("Allow"));
      return questions.filter(({ message }) => message.includes("allowed-"));
    };
    const question = await until(async () => (await asking())[0], `the message of ${name}`, PATIENCE_MS);
    expect([question.message, wakeful.read(name)], "sent once").toEqual([expect.stringContaining(name), undefined]);
    await press(question, "Allow");
    await until(async () => (await wakeful.call("session_show", { session })).status === "idle", name, PATIENCE_MS);
    this.#expectRanOnce(name, (await this.#finished(session))[0]);
    expect(await asking(), "sent once").toEqual([question]);
    await wakeful.call("session_close", { session });
    rmSync(join(wakeful.project, name), { force: true });
    this.counts.presses++;
  }
}
