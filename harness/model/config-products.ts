// The parts of the config's schema that come from the products, with the types that writing them out would give.
import { z } from "zod";
import type { Product, SchemaKit } from "../adapters/product.js";
import { BROKERS, type Broker, PRODUCTS, type Products, SERVICES, type Service } from "../adapters/products.js";

type SinkSchemas = { [Name in Broker]: z.ZodOptional<ReturnType<Products[Name]["sinkSchema"]>> };

/** A sink's key for each broker. */
export function sinkSchemas(kit: SchemaKit): SinkSchemas {
  const entries = BROKERS.map((broker) => [broker, PRODUCTS[broker].sinkSchema(kit).optional()]);
  return Object.fromEntries(entries) as SinkSchemas;
}

type OwnKeys<Name extends Service> = Products[Name] extends { serviceKeys(kit: SchemaKit): infer Keys }
  ? Keys
  : unknown;

type ServiceSchemas<Common extends z.ZodRawShape> = {
  [Name in Service]: z.ZodDefault<z.ZodObject<Common & OwnKeys<Name>, z.core.$strict>>;
};

/** The keys of `services`. Each has the `common` keys and the product's own, all of them optional. */
export function serviceSchemas<Common extends z.ZodRawShape>(kit: SchemaKit, common: Common): ServiceSchemas<Common> {
  const entries = SERVICES.map((service) => {
    const product: Product = PRODUCTS[service];
    const keys: z.ZodRawShape = { ...common, ...product.serviceKeys?.(kit) };
    return [service, z.strictObject(keys).default({})];
  });
  return Object.fromEntries(entries) as ServiceSchemas<Common>;
}
