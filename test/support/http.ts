import { join } from "node:path";

/** Calls an operation as the page does. */
export async function overHttp(wakeful, operation, input = {}, authorization?) {
  const { url } = await wakeful.call("daemon_status");
  authorization ??= `Bearer ${wakeful.read(join(wakeful.home, "http-token")).trim()}`;
  return fetch(`${url}/api/${operation}`, { method: "POST", headers: { authorization }, body: JSON.stringify(input) });
}
