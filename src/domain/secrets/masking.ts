// Which values are secrets, and how they are taken out of text. A mask over an ordinary word would garble source files,
// so both the name and the value must look the part.
import { MIN_SECRET_CHARS, merged, SecretFinder } from "./search/finder.ts";
import { MASK, painted } from "./search/paint.ts";

export { MASK, MIN_SECRET_CHARS };

/** Spares most variables the closer look, which is taken for each command. */
const WORTH_A_LOOK = /token|secret|pass|pwd|pat(?!h)|cred|key|auth|cookie|salt|webhook|dsn/i;
const SECRET_NAME =
  /(TOKEN|SECRETS?|PASSWORD|PASSWD|PASSPHRASE|(API|ACCESS|PRIVATE|SECRET)_?KEYS?)\d*_|_(PASS|PWD|PAT|CREDENTIALS?)_/;
/** `STRIPE_KEY` is a secret and `SORT_KEY` is not, so under these names only a random value counts. */
const DOUBTFUL_NAME = /_(KEYS?|TOKENS|AUTH|AUTHORIZATION|COOKIE|SALT|WEBHOOK|DSN)_/;
/** `TOKEN_HEADER=x-access-token` names a header, though `TOKEN_HEADER` could hold one, so the same goes for these. */
const DESCRIBING_NAME =
  /_(HEADER|COOKIE|FIELD|PARAM|PREFIX|ROUTE|SCHEME|SCOPES?|ALGORITHM|HASHER|ISSUER|AUDIENCE|PROVIDER|BACKEND|STORE|POLICY|EXPIRES(_IN)?|LIFETIME|TIMEOUT|DURATION|LOCATION|ENCODING|FORMAT|MODEL?|METHOD|STRATEGY|ID|ARN|PROJECT|BUCKET|TABLE|SUBJECT|TEMPLATE|MESSAGE|REGEX|PATTERN)_$/;
/** It says something about a secret, or is meant to be seen. */
const HARMLESS_NAME =
  /_(FILE|PATH|DIR|URL|URI|ENDPOINT|ADDRESS|HOST|NAME|USER|USERNAME|TYPE|REGION|COMMAND|CMD|ENV|VAR|TTL|EXPIRY|EXPIRATION)_$|_(PUBLIC|PUBLISHABLE|CACHE|GPG)_/;

const NUMBER = /^[\d\s.,:+-]*$/;
const PLAIN_WORD = /^(\p{Lu}?\p{Ll}{1,15}|\p{Lu}{1,15})$/u;
const PATH = /^(~|\.{1,2})?\/|^[\w./-]+\.(json|pem|txt|key|ya?ml|toml|p12)$/;
const BASE64 = /^(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[A-Za-z\d+/]{32,}=*$/;
const UUID = /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/i;
const URL_LOGIN = /:\/\/([^\s:/@"']*)(?::([^\s/"']+))?@/g;
const ASSIGNMENT = /(?<![\w-])([\w-]{1,80})=(?:'([^'\n]*)'|"([^"$`\\\n]*)"|([^\s"'$`\\;&|<>(){}]+)(?![^\s"';&|<>)]))/g;
/** A password in a connection string or a query, as in `Server=db;Password=…` or `?user=me&password=…`. */
const PARAMETER = /[;?& ](?:password|pwd|AccountKey|SharedAccessKey|(?:access_)?token|api_?key)=([^\s;&"']+)/gi;
/** A line of a `.env`, INI or YAML file. npm puts a registry before the name. */
const SETTING = /^[ \t]*(?:export +|\/\/\S+:)?([\w.-]+)[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|(.*?)(?: #.*)?$)/gm;
/** What people write for a value that does not matter, and then repeat in their source. */
const PLACEHOLDER =
  /^(?:dev|test|local|change|your|example|dummy)[a-z]*(?:[_-][a-z]+)*$|^(?:password|secret|admin)[123]*$/i;
/** A value made of these alone, such as `jwt_secret` or `my-super-secret-key`, is also a name in the source. */
const FILLER_WORD =
  /^(?:my|your|the|some|super|very|top|here|app|db|jwt|api|auth|access|refresh|client|session|admin|root|user|dev|test|local|secret|token|key|password|pass)$/;
const WORDS = /^[a-z]+(?:[_-][a-z]+)*\d{0,3}$/;
/** What is no secret under such a name is none as the password beside it, as in `POSTGRES_USER` and `POSTGRES_DB`. */
const OWNER_NAME = /(?:^|_)(?:USER|USERNAME|NAME|DB|DATABASE)$/i;
/** A token with its issuer's prefix. `hf_` and `npm_` also begin names in code, which have more underscores. */
const TOKEN =
  /\b(?:(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-(?:ant|proj)-|[sr]k_live_)[\w-]{20,}|(?:npm|hf)_[A-Za-z\d]{34,}\b)/;
/** The body of a private key, also in a string. Code that only names the header has no such long run after it. */
const PRIVATE_KEY =
  /BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=[\s\S]{0,200}?[A-Za-z\d+/]{40})[\s\w+/=\\"',:]{64,}/;
const EVIDENT = new RegExp(`${TOKEN.source}|${PRIVATE_KEY.source}`, "g");
/** The lines before a private key's last, which is all that a hunk or the end of an output may have of it. */
const KEY_END = /-----END [A-Z ]{0,20}PRIVATE KEY(?<=((?:^[ \t]*[A-Za-z\d+/=]+\r?\n){1,100})[ \t+-]*END [A-Z ]+)/gm;
/** The `n` of an escaped line break is no part of one. */
const RUN = /(?!(?<=\\)n)[\w+/-]{16,}/g;
/** `curl -u me:…` and `mysql -p…`. */
const LOGIN =
  /\bcurl\b[^\n;|]{0,500}? (?:-u|--user) +["']?[^\s:]*:([^\s"';&|]+)|\bmysql[^\n;|]{0,500}? -p["']?([^\s"';&|]+)/g;
const HEADER = /(?:-H|--header) +["']([\w-]{1,80}): *(?:\w+ )?([^\s"']+)/g;
const EXPORTS = /\bexport (?:'[^'\n]*'|"[^"\n]*"|[^\n;&|])*/g;
const OPTION = /(?<![\w-])(--[\w-]{1,80}|Bearer) +([^\s"'$`\\;&|<>(){}-][^\s"'$`\\;&|<>(){}]*)/g;

/** Between underscores and in capitals, whether it was `npm_config_authToken` or `--api-key`. */
const partsOf = (name: string): string =>
  `_${name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replaceAll("-", "_")
    .toUpperCase()}_`;

const isOrdinary = (value: string): boolean =>
  NUMBER.test(value) ||
  PLAIN_WORD.test(value) ||
  (PATH.test(value) && !BASE64.test(value)) ||
  (value.length < 50 && value.split(/[_-]/).every((word) => FILLER_WORD.test(word.toLowerCase())));

const isMaskable = (value: string): boolean => value.length >= MIN_SECRET_CHARS && !isOrdinary(value);

function looksRandom(value: string): boolean {
  const runs = value.match(/[A-Za-z\d+/]{12,}/g) ?? [];
  return UUID.test(value) || (value.length >= 16 && runs.some((run) => /\d[A-Za-z]|[a-z][A-Z]{2}/.test(run)));
}

/** A password, also as a program decodes it, or a token that stands in place of the user. */
function secretsInUrls(text: string): string[] {
  if (!text.includes("@")) return [];
  return [...text.matchAll(URL_LOGIN)].flatMap(([, user = "", password = ""]) => {
    if (password === user && WORDS.test(user)) return [];
    const decoded = new URLSearchParams(`=${password.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("") ?? "";
    return [password, decoded, looksRandom(user) ? user : ""].filter(isMaskable);
  });
}

/** Those that a longer value holds, whatever its name. */
function secretsWithin(value: string): string[] {
  const parameters = value.includes("=") ? Array.from(value.matchAll(PARAMETER), ([, secret = ""]) => secret) : [];
  return [...secretsInUrls(value), ...parameters.filter((secret) => isMaskable(secret) && !secret.startsWith("$"))];
}

function secretsUnder(name: string, given: string): string[] {
  if (given.length < MIN_SECRET_CHARS) return [];
  if (!WORTH_A_LOOK.test(name)) return secretsWithin(given);
  const [parts, value] = [partsOf(name), given.trim()];
  const within = secretsWithin(value);
  if (HARMLESS_NAME.test(parts) && !parts.includes("_WEBHOOK_")) return within;
  const isNamed = SECRET_NAME.test(parts);
  const isDoubtful = isNamed ? DESCRIBING_NAME.test(parts) : DOUBTFUL_NAME.test(parts);
  const isSecret = isDoubtful ? within.length === 0 && looksRandom(value) : isNamed;
  if (!isSecret || !isMaskable(value)) return within;
  // A program may print one line of a key, or the token without `Bearer`.
  const pieces = /\s/.test(value) ? (value.match(/[\w+/=.-]{16,}/g) ?? []).filter(looksRandom) : [];
  return [...within, ...pieces, ...(value.includes("\n") ? [] : [value])];
}

/** Less a password that is the name of its user or database too, and so of the project, its folder and its modules. */
function withoutNames(secrets: string[], settings: [name: string, value: unknown][]): string[] {
  if (secrets.length === 0) return secrets;
  const names = new Set(settings.filter(([name]) => OWNER_NAME.test(name)).map(([, value]) => value));
  return secrets.filter((secret) => !(names.has(secret) && WORDS.test(secret)));
}

/** The values to mask among these variables. */
export function secretsInVariables(variables: Record<string, string | null | undefined>): string[] {
  const settings = Object.entries(variables);
  return withoutNames(
    settings.flatMap(([name, value]) => secretsUnder(name, value ?? "")),
    settings,
  );
}

/** The values to mask in a file of settings. One that refers to a variable is none. */
export function secretsInSettings(text: string): string[] {
  const lines = text.replace(/^\uFEFF/, "");
  const settings = Array.from(lines.matchAll(SETTING), ([, name = "", ...values]): [string, string] => [
    name,
    values.join(""),
  ]);
  const named = settings.flatMap(([name, value]) =>
    // As in git's `extraheader = AUTHORIZATION: basic …`.
    secretsUnder(/^extraheader$/i.test(name) ? "AUTH" : name, value.replaceAll("\\n", "\n")),
  );
  return withoutNames([...new Set([...named, ...secretsInUrls(lines), ...evidentSecrets(lines)])], settings).filter(
    (secret) => !/^\$|\$[{(]/.test(secret) && !PLACEHOLDER.test(secret),
  );
}

/** The values to mask that a command line spells out: `TOKEN=…`, `--password …`, `Bearer …`, headers and logins. */
export function secretsInCommand(line: string): string[] {
  const named = [...line.matchAll(ASSIGNMENT), ...line.matchAll(OPTION)].flatMap(([, name = "", ...values]) =>
    secretsUnder(name === "Bearer" ? "TOKEN" : name, values.join("")),
  );
  const logins = [...secretsInUrls(line), ...Array.from(line.matchAll(LOGIN), ([, ...given]) => given.join(""))];
  const headers = [...line.matchAll(HEADER)].flatMap(([, name = "", value = ""]) => secretsUnder(name, value));
  const literal = [...logins, ...headers].filter((secret) => isMaskable(secret) && !secret.includes("$"));
  return [...named, ...literal, ...evidentSecrets(line)];
}

/** Those of them that are safe to mask in its output. `token=user_token` may as well be source code that it looks for. */
export function secretsSetBy(line: string): string[] {
  const exports = line.match(EXPORTS)?.join("\n") ?? "";
  return [...secretsInCommand(exports), ...secretsInCommand(line).filter(looksRandom)];
}

/** Whether it exports a secret that only running it can tell, as `export TOKEN=$(vault read …)` does. */
export function computesSecret(line: string): boolean {
  const names = (line.match(EXPORTS) ?? []).flatMap((words) => words.match(/\w+(?=="?(?:\$\(|`))/g) ?? []);
  return names.some((name) => SECRET_NAME.test(partsOf(name)) || DOUBTFUL_NAME.test(partsOf(name)));
}

/** Whether a variable is better kept off the disk. That holds for a password too short to mask as well. */
export function holdsSecret(name: string, value: string, known: readonly string[] = []): boolean {
  const parts = partsOf(name);
  if (SECRET_NAME.test(parts) && !HARMLESS_NAME.test(parts) && !isOrdinary(value)) return true;
  return secretsUnder(name, value).length > 0 || known.some((secret) => value.includes(secret));
}

/** In a log a mask is as long as its secret. This gives each the form that the file tools show. */
export function withPlainMasks(text: string): string {
  return text.replace(/\[redact(?:ed)?\]\**/g, MASK);
}

export function redact(text: string, secrets: readonly string[]): string {
  if (secrets.length === 0) return text;
  const bytes = Buffer.from(text);
  const runs = merged(SecretFinder.of(secrets).findIn(bytes));
  if (runs.length === 0) return text;
  const masked = runs.map(({ start, end }, index) => {
    // A wrapped secret keeps its lines.
    const lines = bytes.toString("latin1", start, end).replace(/[^\r\n\t ][^\r\n]*/g, MASK);
    return lines + bytes.toString("utf8", end, runs[index + 1]?.start);
  });
  return bytes.toString("utf8", 0, runs[0]?.start) + masked.join("");
}

const isKey = (run: string): boolean => looksRandom(run) && isMaskable(run);

/** For text that is known to hold keys, under whatever names. */
export function maskRandom(text: string): string {
  return text.replace(RUN, (run) => (isKey(run) ? MASK : run));
}

/** Those that show by their own form what they are, under whatever name and in whatever file. */
export function evidentSecrets(text: string): string[] {
  return (text.match(EVIDENT) ?? []).flatMap((found) => found.match(RUN)?.filter(isKey) ?? []);
}

export function maskEvident(text: string): string {
  return text.replace(EVIDENT, maskRandom);
}

/** For a command's output, where a mask is as long as its secret. A diff's line keeps its sign. */
export function paintEvident(output: string): string {
  const text = output.includes("PRIVATE KEY") ? output.replace(/^[+-](?!-{4}[A-Z])/gm, " ") : output;
  const ends = Array.from(text.matchAll(KEY_END), ([, lines = ""]) => lines.match(RUN)?.filter(isKey) ?? []);
  const secrets = [...evidentSecrets(text), ...ends.flat()];
  return secrets.length > 0 ? painted(SecretFinder.of(secrets), Buffer.from(output)).toString() : output;
}

/** For an agent, which is also kept from tokens that only their form gives away. */
export function maskedJson(value: unknown, secrets: readonly string[]): string {
  return JSON.stringify(value, (_key, part) => (typeof part === "string" ? maskEvident(redact(part, secrets)) : part));
}

/** Masks each string before it is escaped, since a secret may hold a quote or a backslash. */
export function redactedJson(value: unknown, secrets: readonly string[]): string {
  return JSON.stringify(value, (_key, part) => (typeof part === "string" ? redact(part, secrets) : part));
}
