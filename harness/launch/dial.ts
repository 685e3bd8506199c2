import { once } from "node:events";
import { type IncomingMessage, type RequestOptions, request } from "node:http";
import { connect, isIP, type Socket } from "node:net";
import { connect as secure } from "node:tls";

/** Opens a connection in the network of one of the user's processes. */
export type Dial = (host: string, port: number) => Promise<Socket>;

export const dialDirectly: Dial = async (host, port) => {
  const socket = connect({ host, port });
  await once(socket, "connect");
  return socket;
};

/** Makes a request on a connection of its own, since a kept one may lead to a process that has since been killed. */
export async function httpRequest(
  dial: Dial,
  url: string,
  options: RequestOptions,
  body?: string,
): Promise<IncomingMessage> {
  const { protocol, hostname, port } = new URL(url);
  const [host, tls] = [hostname.replace(/^\[|\]$/g, ""), protocol === "https:"];
  const defaultPort = tls ? 443 : 80;
  const socket = await dial(host, Number(port || defaultPort));
  const createConnection = (): Socket =>
    tls ? secure({ socket, host, servername: isIP(host) ? undefined : host }) : socket;
  return new Promise((resolve, reject) => {
    request(url, { ...options, protocol: "http:", defaultPort, createConnection }, resolve)
      .on("error", reject)
      .end(body);
  });
}
