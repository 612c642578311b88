// A link ends up in a browser's history, so it carries a ticket for one use and never the token itself.

import { createHmac, randomUUID } from "node:crypto";
import { readdirSync, rmSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { httpToken, isSameSecret } from "#src/domain/secrets/http-token.ts";
import { makePrivateFolder } from "#src/runtime/install/home.ts";

const TICKET_MS = 15 * 60_000;

/** Holds an empty file for each unused ticket. Deleting that is what uses it, so no restart brings one back. */
const unusedIn = (home: string): string => join(home, "sign-in");
const hasExpired = (claim: string): boolean => Date.now() > Number.parseInt(claim, 10);

export function signed(token: string, claim: string): string {
  return `${claim}.${createHmac("sha256", token).update(claim).digest("base64url")}`;
}

export function makeTicket(home: string): string {
  const folder = makePrivateFolder(unusedIn(home));
  for (const old of readdirSync(folder).filter(hasExpired)) rmSync(join(folder, old), { force: true });
  const claim = `${Date.now() + TICKET_MS}-${randomUUID().slice(0, 8)}`;
  writeFileSync(join(folder, claim), "", { mode: 0o600 });
  return signed(httpToken(home), claim);
}

export function redeem(home: string, ticket: string): boolean {
  const [claim = ""] = ticket.split(".");
  if (!isSameSecret(ticket, signed(httpToken(home), claim)) || hasExpired(claim)) return false;
  try {
    unlinkSync(join(unusedIn(home), claim));
    return true;
  } catch {
    return false;
  }
}
