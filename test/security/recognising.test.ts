import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { afterAll, expect, test } from "vitest";
import { KeptOutput } from "#src/domain/output/kept.ts";
import {
  evidentSecrets,
  holdsSecret,
  redact,
  redactedJson,
  secretsInCommand,
  secretsInSettings,
  secretsInVariables,
} from "#src/domain/secrets/masking.ts";
import { Log } from "../../shell-host/keeper/log.ts";
import { masking } from "../../shell-host/keeper/mask.ts";

const RANDOM = "k9Zq3xT7mB2vL5wR8nY1";
const shown = (name, value) => redact(value, secretsInVariables({ [name]: value }));
const folder = mkdtempSync(join(tmpdir(), "wf-"));
afterAll(() => rmSync(folder, { recursive: true }));

test.for([
  ["GITHUB_TOKEN", `ghp_${RANDOM}`, "[redacted]"],
  ["AWS_SECRET_ACCESS_KEY", `/${RANDOM}/${RANDOM}`, "[redacted]"],
  ["PGPASSWORD", "tr0ub4dor&3", "[redacted]"],
  ["SMTP_PASS", "qwhzkdlsmvnbxcte", "[redacted]"],
  ["npm_config__authToken", "npm-0123-abcd", "[redacted]"],
  ["TOKEN_HEADER", `Bearer ${RANDOM}`, "[redacted]"],
  ["VAULT_SECRET_ID", "3f2b8c1e-9d4a-4b7e-a1c6-ab0123456789", "[redacted]"],
  ["STRIPE_KEY", `sk_live_${RANDOM}`, "[redacted]"],
  ["SLACK_WEBHOOK_URL", `https://hooks.example/T0/${RANDOM}`, "[redacted]"],
  ["DATABASE_URL", "postgres://app:s3cret%40pw@db/app", "postgres://app:[redacted]@db/app"],
  ["https_proxy", "http://me:pass@word1@proxy:8080", "http://me:[redacted]@proxy:8080"],
  ["CONNECTION", "Server=db;User Id=sa;Password=s3cret-pw;", "Server=db;User Id=sa;Password=[redacted];"],
  ["JDBC_URL", "jdbc:pg://db/app?user=a&password=s3cret-pw", "jdbc:pg://db/app?user=a&password=[redacted]"],
  ["REMOTE", `https://ghp_${RANDOM}@example.com/r`, "https://[redacted]@example.com/r"],
  [
    "PRIVATE_KEY",
    `-----BEGIN KEY-----\n${RANDOM}\n-----END KEY-----`,
    "-----BEGIN KEY-----\n[redacted]\n-----END KEY-----",
  ],
])("%s is masked", ([name, value, expected]) => {
  expect(shown(name, value)).toBe(expected);
  expect(holdsSecret(name, value)).toBe(true);
});

test.for([
  ["POSTGRES_PASSWORD", "postgres"],
  ["ADMIN_PASSWORD", "Changeme"],
  ["DATABASE_URL", "postgres://postgres:postgres@localhost/app"],
  ["SESSION_SECRET", "abc12"],
  ["MAX_TOKEN", "100000000"],
  ["TOKEN_FILE", "run/token-1"],
  ["VAULT_TOKEN", "/run/secrets/vault-token"],
  ["GOOGLE_APPLICATION_CREDENTIALS", "keys/service-1.json"],
  ["PASSWORD_STORE_DIR", "~/.password-store"],
  ["TOKENIZERS_PARALLELISM", "not-today"],
  ["TOKEN_HEADER", "x-access-token"],
  ["ACCESS_TOKEN_COOKIE", "access_token"],
  ["PASSWORD_HASHER", "argon2id"],
  ["JWT_SECRET", "jwt_secret"],
  ["SESSION_SECRET", "my-super-secret-key"],
  ["DATABASE_URL", "postgres://my_shop:my_shop@localhost/my_shop"],
  ["TOKEN_ENCODING", "cl100k_base"],
  ["SECRET_MANAGER_PROJECT", "acme-production"],
  ["PASSWORD_RESET_SUBJECT", "Reset your password"],
  ["SORT_KEY", "created_at_descending"],
  ["SSH_AUTH_SOCK", `/tmp/ssh-${RANDOM}/agent.1`],
  ["OAUTH_TOKEN_URL", "https://example.com/oauth2/token"],
  ["STRIPE_PUBLISHABLE_KEY", `pk_live_${RANDOM}`],
])("%s=%s is left alone", ([name, value]) => {
  expect(shown(name, value)).toBe(value);
});

test.for([
  ["API_TOKEN=abc-123-def make", "API_TOKEN=[redacted] make"],
  ["export DB_PASSWORD='two words!'; x", "export DB_PASSWORD='[redacted]'; x"],
  ["login --password hunter-2222 --api-key=abc-123-def", "login --password [redacted] --api-key=[redacted]"],
  [`curl -H "Authorization: Bearer ${RANDOM}"`, 'curl -H "Authorization: Bearer [redacted]"'],
  ["psql postgres://app:s3cret-pw@db", "psql postgres://app:[redacted]@db"],
  ["curl -s -u me:s3cret-pw x; mysql -u me -ps3cret-2", "curl -s -u me:[redacted] x; mysql -u me -p[redacted]"],
  [
    `curl -H 'X-API-Key: abc-123-def' -H 'Accept: text/x-c99'`,
    "curl -H 'X-API-Key: [redacted]' -H 'Accept: text/x-c99'",
  ],
  [`./deploy ghp_${RANDOM}`, "./deploy [redacted]"],
  ["docker run -u www-data:www-data -p8080:80 x; curl -u me:$THE_TOKEN; mysql -p --protocol=tcp"],
  ['TOKEN=$(gh auth token) PASSWORD="$OTHER_ONE" psql p://a:$PASSWORD@db'],
  ["token=tokenizer.next_one(); login --password-stdin --user somebody-1"],
])("the command line %s is recorded with no secret", ([line, expected = line]) => {
  expect(redact(line, secretsInCommand(line))).toBe(expected);
});

test("a password that is the name of its user too is left alone, unless both are a token", () => {
  const found = (value) => [
    secretsInVariables({ DB_USER: value, DB_PASSWORD: value }),
    secretsInSettings(`DB_USER=${value}\nDB_PASSWORD=${value}\n`),
  ];
  expect([found("web_shop"), found(RANDOM)]).toEqual([
    [[], []],
    [[RANDOM], [RANDOM]],
  ]);
});

test.for([
  "hf_AutoModelForCausalLM_wrapper = npm_package_devDependencies_html2canvasPro",
  'const END = "-----END PRIVATE KEY-----"\nexport const parsePKCS8DocumentFromPem = one, stripRSAHeadersAndFooter = two',
  'const TOP = "-----BEGIN PRIVATE KEY-----"\nexport const parsePKCS8DocumentFromPem = one, stripRSAHeadersAndFooter = two',
])("code that only resembles a key holds none: %j", (code) => {
  expect(evidentSecrets(code)).toEqual([]);
});

test("a secret that JSON would escape is masked in it", () => {
  expect(redactedJson({ said: ['a "b\\cdefg" d'] }, ['"b\\cdefg"'])).toBe('{"said":["a [redacted] d"]}');
});

test.for([
  [`ghp_${RANDOM}`, `token ghp_${RANDOM.slice(0, 10)}...`, "token [redacted]..."],
  [`ghp_${RANDOM}`, `…${RANDOM.slice(6)}`, "…[redacted]"],
  [`ghp_${RANDOM}`, `a ghp_${RANDOM.slice(0, 17)}\r\n  nY1 b`, "a [redacted]\r\n  [redacted] b"],
  [`ghp_${RANDOM}`, `ghp_${RANDOM.slice(0, 17)}\nnext`, "[redacted]\nnext"],
  [`ghp_${RANDOM}`, "ghp_k9Zq… and ghp_another1Token2"],
  [`sk-ant-api03-${RANDOM}`, 'key.startsWith("sk-ant-api03-")'],
  [`https://hooks.example/services/${RANDOM}`, "see https://hooks.example/services/ for more"],
  ["correct-horse-battery-staple", "correct-horse-battery, 000000000000"],
  [`eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.${RANDOM}`, "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.other"],
])("of %s, a piece that gives it away is masked, and no other: %j", ([secret, text, expected = text]) => {
  expect(redact(text, [secret])).toBe(expected);
});

test("a secret is masked wherever a line is wrapped in it, and however the reads divide it", () => {
  const [lengths, breaks] = [fc.integer({ min: 15, max: 20 }), fc.constantFrom("\n", "\r\n", "\n    ")];
  const property = fc.property(lengths, fc.nat(), breaks, fc.nat(9), fc.nat(60), (length, seed, gap, margin, cut) => {
    const [secret, at] = [RANDOM.slice(0, length), 1 + (seed % (length - 1))];
    const text = Buffer.from(`${"-".repeat(margin)}${secret.slice(0, at)}${gap}${secret.slice(at)}-`);
    const log = new Log(join(folder, "held"), 100_000);
    const append = masking(log, [secret]);
    for (const bytes of [text.subarray(0, cut), text.subarray(cut)]) append(bytes);
    const mask = "[redacted]".padEnd(length, "*");
    expect(`${log.held}`).toBe(`${"-".repeat(margin)}${mask.slice(0, at)}${gap}${mask.slice(at)}-`);
  });
  fc.assert(property, { numRuns: 500, seed: 14 });
});

test("a log stays as printed and its copy hides just the secrets, however they overlap and the reads divide them", () => {
  const word = fc.string({ unit: fc.constantFrom(..."XYZ"), minLength: 8, maxLength: 50 });
  const cases = fc.array(word, { minLength: 1, maxLength: 30 }).chain((secrets) => {
    const piece = fc.oneof(fc.constantFrom(...secrets, "\n".repeat(2500)), word);
    return fc.tuple(
      fc.constant(secrets),
      fc.array(piece, { minLength: 1 }),
      fc.array(fc.integer({ min: 1, max: 3000 })),
    );
  });
  const property = fc.property(cases, ([secrets, pieces, sizes]) => {
    const [path, masked, text] = [join(folder, "log"), join(folder, "log.masked"), pieces.join("")];
    rmSync(masked, { force: true });
    const log = new Log(path, 100_000);
    const append = masking(log, [], secrets);
    let at = 0;
    for (const size of [...sizes, text.length]) {
      append(Buffer.from(text.slice(at, at + size)));
      at += size;
    }
    log.spill();
    log.close();
    const read = (source) => KeptOutput.with({ ...source, capacity: 100_000 }, (kept) => `${kept.read(0, 1e5).bytes}`);
    const expected = [...text];
    for (const secret of secrets) {
      for (let start = text.indexOf(secret); start >= 0; start = text.indexOf(secret, start + 1))
        expected.fill("*", start, start + secret.length);
    }
    expect(read({ path })).toBe(text);
    expect(read({ path, masked }).replace(/[^XYZ\n]/g, "*")).toBe(expected.join(""));
  });
  fc.assert(property, { numRuns: 150, seed: 14 });
});
