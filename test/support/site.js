// Another machine: a real sshd and perhaps a real two-node Slurm, in namespaces of their own, which end with this
// process. The only way in is a relay on loopback that can delay, hang or cut. Plain JavaScript, for the benchmarks.
import { execFile, execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { until } from "./scratch.js";

const PATH = "/usr/sbin:/usr/bin:/sbin:/bin";
const NAMESPACES = ["--net", "--uts", "--pid", "--mount"];
const SHELLS = { root: "/bin/bash", zsh: "/usr/bin/zsh", fish: "/usr/bin/fish", csh: "/usr/bin/tcsh" };

function lacking(...programs) {
  const missing = programs.filter((name) => !PATH.split(":").some((folder) => existsSync(join(folder, name))));
  if (missing.length > 0) return `${missing.join(", ")} not installed`;
  // The root of a user namespace cannot change its groups, as sshd and slurmd must.
  const { status } = spawnSync("unshare", [...NAMESPACES, "--fork", "setpriv", "--clear-groups", "true"]);
  return status === 0 ? undefined : "namespaces need root";
}

/** Why such a site cannot be started here, if it cannot. */
export const whyNoSsh = () => lacking("ssh", "sshd", "rsync", "ip");
export const whyNoSlurm = () => whyNoSsh() ?? lacking("munged", "slurmctld", "slurmd", "sbatch");

/** Runs inside, and leads from a socket file to sshd. */
const BRIDGE = `const net = require("node:net");
net.createServer((outer) => {
  const inner = net.connect({ port: 22, host: "127.0.0.1", noDelay: true });
  for (const [a, b] of [[outer, inner], [inner, outer]]) a.on("error", () => {}).on("close", () => b.end()).pipe(b);
}).listen(process.argv[1])`;

function slurmConfig(root, settings) {
  return `ClusterName=test
SlurmUser=root
SlurmctldHost=box(127.0.0.1)
AuthInfo=socket=/run/munge.socket
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0,sched_min_interval=100000
MaxArraySize=1001
ReturnToService=2
MailProg=/bin/true
StateSaveLocation=${root}/slurm
SlurmdSpoolDir=${root}/slurm/%n
SlurmctldPidFile=/run/slurmctld.pid
SlurmdPidFile=/run/slurmd.%n.pid
SlurmctldLogFile=${root}/slurm/slurmctld.log
SlurmdLogFile=${root}/slurm/%n.log
${settings}
NodeName=n1 NodeHostname=box NodeAddr=127.0.0.1 Port=7001 CPUs=8
NodeName=n2 NodeHostname=box NodeAddr=127.0.0.1 Port=7002 CPUs=8
PartitionName=main Nodes=n1,n2 Default=YES
`;
}

export class Site {
  /** For each direction. */
  delayMs = 0;
  /** How many connections have been made, and the sockets of those that are open. */
  connections = 0;
  #sockets = new Set();
  #state = "up";
  #held = [];

  /** `slurm` is true, or more lines of slurm.conf. */
  static async start({ slurm } = {}) {
    const site = new Site();
    await site.#boot(slurm);
    return site;
  }

  async #boot(slurm) {
    const root = realpathSync(mkdtempSync(join(tmpdir(), "ws-")));
    Object.assign(this, { root, home: join(root, "root") });
    for (const key of ["host", "user"]) {
      execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", join(root, `${key}.key`)]);
    }
    const logins = Object.entries(SHELLS).map(([name, shell]) => `${name}:*:0:0::${join(root, name)}:${shell}`);
    for (const name of [...Object.keys(SHELLS), "slurm"]) mkdirSync(join(root, name));
    this.write("../passwd", [...logins, "sshd:*:999:65534::/run/sshd:/usr/sbin/nologin", ""].join("\n"));
    this.write("../hosts", "127.0.0.1 localhost box\n");
    this.write("../slurm.conf", slurmConfig(root, typeof slurm === "string" ? slurm : ""));
    this.write(
      "../sshd.conf",
      `HostKey ${root}/host.key\nListenAddress 127.0.0.1\nAuthorizedKeysFile ${root}/user.key.pub\nStrictModes no
UsePAM no\nPidFile /run/sshd.pid\nMaxStartups 200\nAcceptEnv *\nKexAlgorithms curve25519-sha256\nSetEnv SLURM_CONF=${root}/slurm.conf\n`,
    );
    // Slurm's name lookups fail where there is only loopback.
    const init = `set -e; hostname box; ip link set lo up
      ip link add v0 type veth peer name v1; ip addr add 10.9.9.1/24 dev v0; ip link set v0 up; ip link set v1 up
      mount -t tmpfs tmpfs /run; mkdir /run/sshd; mount -t tmpfs tmpfs /etc/profile.d
      for file in passwd hosts; do mount --bind ${root}/$file /etc/$file; done
      "$0" -e "$1" ${root}/bridge.socket </dev/null &
      read -r`;
    const args = [
      ...NAMESPACES,
      "--fork",
      "--mount-proc",
      "--kill-child",
      "bash",
      "--norc",
      "-c",
      init,
      process.execPath,
      BRIDGE,
    ];
    this.init = spawn("unshare", args, { env: { PATH }, stdio: ["pipe", "ignore", "inherit"] });
    await until(() => existsSync(join(root, "bridge.socket")), "the namespaces");
    this.pid = readFileSync(`/proc/${this.init.pid}/task/${this.init.pid}/children`, "utf8").trim();
    await this.startSshd();
    this.relay = createServer({ noDelay: true }, (socket) => this.#relay(socket));
    await once(this.relay.listen(0, "127.0.0.1"), "listening");
    this.write("../known_hosts", `box ${readFileSync(join(root, "host.key.pub"))}`);
    this.write(
      "../ssh.conf",
      `Host stranger\n  HostKeyAlias stranger\nHost locked\n  IdentityFile ${root}/locked.key
Host * !locked\n  IdentityFile ${root}/user.key
Host *\n  HostName 127.0.0.1\n  Port ${this.relay.address().port}\n  User root\n  HostKeyAlias box\n  IdentitiesOnly yes
  IdentityAgent none\n  UserKnownHostsFile ${root}/known_hosts\n  GlobalKnownHostsFile /dev/null\n  ControlPath ${root}/shared-%n\n`,
    );
    if (!slurm) return;
    await this.run(`head -c 128 /dev/urandom >/run/munge.key; chmod 600 /run/munge.key
      munged -f --key-file=/run/munge.key --socket=/run/munge.socket --pid-file=/run/munge.pid --log-file=/run/munge.log --seed-file=/run/munge.seed
      slurmctld; slurmd -N n1; slurmd -N n2`);
    await until(async () => (await this.run("sinfo -h -t idle -o %D || :")).trim() === "2", "both nodes");
  }

  startSshd() {
    return this.run(`/usr/sbin/sshd -f ${this.root}/sshd.conf; until [ -s /run/sshd.pid ]; do sleep 0.02; done`);
  }

  /** Runs bash inside, and resolves to its output. */
  async run(script) {
    const env = { PATH, HOME: this.home, SLURM_CONF: join(this.root, "slurm.conf") };
    const args = ["--target", this.pid, ...NAMESPACES, "bash", "--norc", "-c", `cd; ${script}`];
    return (await promisify(execFile)("nsenter", args, { env, maxBuffer: 2 ** 26 })).stdout;
  }

  /** Sends a signal to the processes inside whose command line matches. Resolves to their number. */
  async signal(pattern, signal = "KILL") {
    const found = `$(grep -lsaE '${pattern}' /proc/[0-9]*/cmdline | cut -d/ -f3)`;
    return Number(
      await this.run(
        `n=0; for p in ${found}; do [ $p != $$ ] && [ $p != 1 ] && kill -${signal} $p 2>/dev/null && n=$((n+1)); done; echo $n`,
      ),
    );
  }

  /** Ends all that logins have started, and shows a new boot id. */
  async reboot() {
    await this.run(`cat /proc/sys/kernel/random/uuid >/run/boot.$$; mount --bind /run/boot.$$ /proc/sys/kernel/random/boot_id
      logins() { grep -lsz ^SSH_CONNECTION= /proc/[0-9]*/environ | cut -d/ -f3; }
      while all=$(logins); [ "$all" ]; do kill -STOP $all; kill -KILL $all; done 2>/dev/null; :`);
  }

  /** Makes a scratch's `ssh` the real one with this site's config, in which every destination leads here. */
  admit(scratch) {
    scratch.program("ssh", `exec /usr/bin/ssh -F ${this.root}/ssh.conf "$@"`);
    return scratch;
  }

  /** Paths are relative to the login's home. */
  write(path, content) {
    mkdirSync(dirname(join(this.home, path)), { recursive: true });
    writeFileSync(join(this.home, path), content);
  }

  read(path) {
    return existsSync(join(this.home, path)) ? readFileSync(join(this.home, path), "utf8") : undefined;
  }

  /** Drops every connection. With `staysDown`, new ones are dropped too until `mend`. */
  cut(staysDown = false) {
    this.#state = staysDown ? "down" : "up";
    this.#held = [];
    for (const socket of this.#sockets) socket.destroy();
  }

  /** Holds all bytes back, with no word to either end. */
  hang() {
    this.#state = "hung";
    for (const socket of this.#sockets) socket.isStranded = true;
  }

  /** Lets new connections through. Those that were open when the hang began stay hung until `mend`. */
  reroute() {
    this.#state = "up";
    const held = this.#held.splice(0);
    for (const [to, deliver] of held) this.#pass(to, deliver);
  }

  mend() {
    for (const socket of [...this.#sockets, ...this.#held.map(([to]) => to)]) socket.isStranded = false;
    this.reroute();
  }

  #pass(to, deliver) {
    if (this.#state === "hung" || to.isStranded) this.#held.push([to, deliver]);
    else if (this.delayMs > 0) setTimeout(deliver, this.delayMs);
    else deliver();
  }

  #relay(near) {
    near.on("error", () => {});
    if (this.#state === "down") return near.destroy();
    const far = connect(join(this.root, "bridge.socket")).on("error", () => {});
    this.connections++;
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      this.#sockets.add(from);
      from.on("data", (bytes) => this.#pass(to, () => to.write(bytes)));
      from.on("close", () => {
        this.#sockets.delete(from);
        this.#pass(to, () => to.end());
      });
    }
  }

  async dispose() {
    this.cut();
    this.relay?.close();
    if (this.init.exitCode === null) {
      this.init.stdin.end();
      await once(this.init, "exit");
    }
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
