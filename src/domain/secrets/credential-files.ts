// The one list of well-known credential files, and of the commands that print a stored login.
import { homedir } from "node:os";
import { basename, join } from "node:path";
import { isWithin, physicalPath } from "#src/lib/paths.ts";

/** Files and whole folders, from the user's home. In a project, `.aws`, `.docker` or `.npmrc` is ordinary config. */
const IN_HOME = [
  ...[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".vault-token"],
  ...[".netrc", ".git-credentials", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".s3cfg", ".boto"],
  ...[".config/gh", ".config/glab-cli", ".config/gcloud", ".config/op", ".config/rclone", ".config/sops"],
  ...[".config/git/credentials", ".config/github-copilot", ".config/containers/auth.json"],
  ...[".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials", ".terraform.d/credentials.tfrc.json"],
  ...[".cache/huggingface/token", ".local/share/keyrings", "Library/Keychains"],
  ...[".claude/.credentials.json", ".codex/auth.json", ".gemini/oauth_creds.json", ".local/share/opencode/auth.json"],
];

/** Names of files, in any folder. `*` is any text. A folder of such a name, like a virtualenv `.env`, is not meant. */
export const CREDENTIAL_NAMES = [
  ...[".env", ".env.*", ".env-*", ".env_*", ".env~", "*.env", ".envrc", ".dev.vars"],
  ...[".netrc", ".git-credentials", ".pgpass", ".pypirc", ".vault-token"],
  ...["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk"],
  ...["*.pem", "*.key", "*.p12", "*.pfx", "*.tfstate", "*.tfstate.backup"],
];

/** A name that says the file holds no real values, or is code. */
const HARMLESS_NAME =
  /(?:^|[._-])(?:example|sample|template|tmpl|tpl|dist|defaults?|schema)(?:[._-]|$)|\.(?:[cm]?[jt]s|md)$/;

/** One expression, because a search tests every file of a tree. macOS finds a file whatever the case of its name. */
const NAME = new RegExp(`^(?:${CREDENTIAL_NAMES.join("|").replaceAll(".", "\\.").replaceAll("*", ".*")})$`, "is");

export function isCredentialName(name: string): boolean {
  // `example.com.key` is a real key.
  return NAME.test(name) && !(/env/i.test(name) && HARMLESS_NAME.test(name.toLowerCase()));
}

/** The real paths at which the user's home holds credentials, whether they exist or not. */
export function credentialPlaces(userHome = homedir()): string[] {
  return IN_HOME.map((name) => physicalPath(join(userHome, name)));
}

/** `path` is a file's real path. To test many, pass the same `places` each time. */
export function isCredentialFile(path: string, places = credentialPlaces()): boolean {
  return isCredentialName(basename(path)) || places.some((place) => isWithin(place, path));
}

const PRINTERS = [
  ...["gh auth token", "gh auth status --show-token", "gh auth status -t", "git credential fill"],
  ...["gcloud auth print-access-token", "gcloud auth application-default print-access-token"],
  ...["aws configure export-credentials", "az account get-access-token", "kubectl config view --raw"],
].map((command) => command.split(" "));

/** The words by which this command is one that prints a stored login, if it is. */
export function credentialPrinterIn([program = "", ...args]: string[]): string[] | undefined {
  return PRINTERS.find(([name, ...words]) => name === basename(program) && words.every((word) => args.includes(word)));
}
