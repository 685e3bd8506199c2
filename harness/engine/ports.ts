// The addresses at which the user's processes find the services.
import { databaseOf, titleOf } from "../adapters/products.js";
import { Gate } from "../gate/gate.js";
import type { Controller } from "../gate/link.js";
import type { Wire } from "../gate/wire.js";
import type { Service } from "../model/config.js";
import { UsageError } from "../model/errors.js";
import type { Values } from "../model/placeholders.js";
import type { Address, Server } from "../providers/server.js";
import { authority } from "../system/authority.js";
import type { Needs } from "./context.js";

type Context = Needs<"subject" | "lease" | "store" | "brokers" | "sinks">;

/** Gives the address that a gate is to lead to, for a service's listener. */
export type Route = (service: Service, listener: Pick<Server, "address" | "upstream">) => Promise<Address>;

/** Opens a port in `gate` for each service that `gated` picks, and gives the placeholders of all the services. */
export async function openPorts(
  { subject, lease, store, brokers, sinks }: Context,
  gate: Gate,
  route: Route,
  gated: (secure: boolean) => boolean = () => true,
): Promise<Values> {
  const values: Values = {};
  const isSecure = (service: Service): boolean => subject.config.services[service].tls === true;
  const open = async (
    service: Service,
    listener: Parameters<Route>[1],
    wires: (own: Address) => () => Wire,
  ): Promise<Address> => {
    const tls = isSecure(service) ? await authority() : undefined;
    if (tls) values["tls.ca"] = tls.file;
    const address = await route(service, listener);
    return gated(isSecure(service)) ? gate.listen(service, address, wires, tls?.context) : address;
  };
  Object.assign(
    values,
    store.values(await open(databaseOf(subject.config), store.server, () => () => store.newWire(sinks))),
  );
  for (const [name, { host }] of lease.brokers) {
    const broker = brokers.get(name);
    if (broker) Object.assign(values, broker.values(await open(name, host.front, broker.wires), isSecure(name)));
  }
  return values;
}

/** For a process that meets no fault. It connects to the servers themselves, or to a gate that only ends TLS. */
export async function directPorts(context: Context, who: string): Promise<{ values: Values; close(): void }> {
  let failure: UsageError | undefined;
  const nothing = (): void => {};
  const controller: Controller = {
    mayPass: () => true,
    moved: nothing,
    observed: nothing,
    connected: nothing,
    closed: nothing,
    garbled({ service }, error) {
      failure ??= new UsageError(`${who} could not connect to ${titleOf(service)}: ${error.message}`);
    },
  };
  const gate = new Gate(who, controller);
  const values = await openPorts(context, gate, async (_, { address }) => address, Boolean);
  const close = (): void => {
    gate.close();
    if (failure) throw failure;
  };
  return { values: { ...values, "config.dir": context.subject.folder }, close };
}
