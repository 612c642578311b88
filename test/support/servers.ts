import { once } from "node:events";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { onTestFinished } from "vitest";

const LOGIN = `Basic ${btoa("me:p@ss")}`;

/** Serves on loopback until the test ends, and resolves to the port. */
export async function listening(server) {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server.address().port;
}

export function splice(socket, port) {
  const onward = connect(port, "127.0.0.1").on("error", () => socket.destroy());
  socket.pipe(onward).pipe(socket);
}

/** A proxy that wants a login, and leads every address to one port of this machine. With no port it never answers. */
export async function proxyTo(port?) {
  const asked = [];
  const server = createServer((incoming, response) => {
    asked.push(incoming.url);
    const { method, headers, url } = incoming;
    const onward = request({ host: "127.0.0.1", port, method, headers, path: new URL(url).pathname }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    incoming.pipe(onward);
  }).on("connect", ({ url, headers }, socket) => {
    asked.push(url);
    if (!port) return;
    if (headers["proxy-authorization"] !== LOGIN) return socket.end("HTTP/1.1 407 Log in\r\ncontent-length: 0\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    splice(socket, port);
  });
  return { asked, address: `127.0.0.1:${await listening(server)}` };
}
