import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { figure } from "../stats.js";
import { installPeers, PEERS } from "./install.js";

/** How many times better than the best peer Wakeful means to be, where that is not twice. */
const GOALS = {
  "Durable events, publisher to subscriber": 2.5,
  "16 publishers that wait for each event": 1,
  "Command exit to model request": 4,
  "MCP echo hi, the first 200": 1,
  "MCP echo hi, 200 ms apart": 1,
  "1 GiB of output": 1,
  "Short jobs, two at a time": 50,
  "Bill for a job with three waits": 1,
};

/** The measurements, each `{ work, unit, who, value, medians, p99?, limit?, note? }`. A `limit` does less, and is no peer. */
async function measure(words) {
  installPeers();
  const asRoot = process.getuid() === 0 ? [] : ["--map-root-user"];
  const inside = [
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "sh",
    process.execPath,
    join(import.meta.dirname, "compare.js"),
    ...words,
  ];
  const env = { PATH: "/usr/sbin:/usr/bin:/sbin:/bin", WAKEFUL_PEERS: PEERS };
  const child = spawn("unshare", ["--net", ...asRoot, ...inside], { env, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const measured = [];
  for await (const line of createInterface({ input: child.stdout })) measured.push(JSON.parse(line));
  if ((await exited)[0] !== 0) throw new Error("the comparison failed");
  return measured;
}

/** Rows for each kind of work: everyone's figure, then Wakeful's ratio to the best peer. */
export async function comparePeers(parts, quick) {
  const measured = await measure([...parts, ...(quick ? ["--quick"] : [])]);
  return [...new Set(measured.map(({ work }) => work))].map((work) => {
    const [ours, ...others] = measured.filter((each) => each.work === work);
    const better = ours.unit.endsWith("/s") ? "higher" : "lower";
    const lead = ({ value }) => (better === "higher" ? ours.value / value : value / ours.value);
    const rows = [ours, ...others].map(({ who, value, unit, medians, p99, note, limit }) => {
      const passes = `passes ${medians.map(figure).join(" | ")}`;
      const detail = [passes, p99 && `p99 ${p99.toFixed(1)} ms`, note].filter(Boolean).join("; ");
      return { name: who, value, unit, better, detail, limit };
    });
    const ratio = Math.min(...others.filter(({ limit }) => !limit).map(lead));
    return [
      work,
      [
        ...rows,
        { name: "Wakeful against the best peer", value: ratio, unit: "x", better: "higher", goal: GOALS[work] ?? 2 },
      ],
    ];
  });
}
