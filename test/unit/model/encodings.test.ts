import fc from "fast-check";
import { expect, test } from "vitest";
import { EventFinder, eventId, holdsAnyEvent } from "../../../harness/model/event-ids.js";
import { alteration, payloadFrom, payloadOf, textOf } from "../../../harness/model/payload.js";

const ids = [0, 1].map((index) => eventId(1, 0, `event ${index}`));
const finder = new EventFinder();
for (const [ref, id] of ids.entries()) finder.add(id, ref);

const binary = (id) => Buffer.from(id.replaceAll("-", ""), "hex");
const FORMS = { text: (id) => Buffer.from(id), digits: (id) => Buffer.from(id.replaceAll("-", "")), binary };
const wrapped = (bytes, end) => bytes.toString("base64").replace(/.{76}/g, `$&${end}`);
const ENCODINGS = {
  base64: (bytes) => bytes.toString("base64"),
  base64url: (bytes) => bytes.toString("base64url"),
  hex: (bytes) => `\\x${bytes.toString("hex")}`,
  HEX: (bytes) => bytes.toString("hex").toUpperCase(),
};
const OF_TEXT = {
  "base64 in lines": (bytes) => wrapped(bytes, "\r\n"),
  "base64 in lines, in JSON": (bytes) => wrapped(bytes, "\\n").replaceAll("/", "\\/"),
  "base64 in a binary column": (bytes) => `\\x${Buffer.from(bytes.toString("base64")).toString("hex")}`,
};
const cases = Object.entries(FORMS).flatMap(([form, write]) =>
  Object.entries({ ...ENCODINGS, ...(form !== "binary" && OF_TEXT) }).map(([name, encode]) => [
    form,
    name,
    write,
    encode,
  ]),
);

test.each(cases)("an id as %s is found in %s, wherever it falls", (_, __, write, encode) => {
  const noise = fc.uint8Array({ maxLength: 130, size: "max" });
  const property = fc.property(noise, noise, fc.string(), (before, after, lead) => {
    const text = lead + encode(Buffer.concat([before, write(ids[1]), after]));
    expect(finder.find(Buffer.from(`${text}"}`))).toEqual([1]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("an id is found in .NET's byte order, and another run's is only an event of some run", () => {
  const swapped = binary(ids[0]);
  for (const [from, to] of [
    [0, 4],
    [4, 6],
    [6, 8],
  ])
    swapped.subarray(from, to).reverse();
  expect(finder.find(swapped)).toEqual([0]);
  const foreign = Buffer.from(Buffer.from(eventId(1, 1, "event 0")).toString("base64"));
  expect([finder.find(foreign), holdsAnyEvent(foreign)]).toEqual([[], true]);
});

test.each(["base64", "hex"])("a payload in %s is compared like any other", (encoding) => {
  const staged = payloadOf(ids[0], "agg-1 v1", "awkward");
  const envelope = (text) => JSON.stringify({ data: Buffer.from(text).toString(encoding) });
  expect(alteration(staged, envelope(staged))).toBeUndefined();
  expect(alteration(staged, Buffer.from(staged).toString(encoding))).toBeUndefined();
  expect(alteration(staged, envelope(JSON.stringify(JSON.parse(staged))))).toEqual({
    altered: "crashtest.big was staged as 9007199254740993 and arrived as 9007199254740992",
  });
});

test("a typed payload may gain fields and respell numbers, and may not change a value", () => {
  const values = { "event.id": ids[0], "event.text": textOf("", "awkward") };
  const staged = payloadFrom('{"id": "${event.id}", "price": 12.50, "big": 7, "tags": ["${event.text}"]}', values);
  const sent = { id: ids[0], price: 12.5, big: "7", tags: [values["event.text"]], currency: "EUR" };
  const body = (changes) => JSON.stringify({ id: 1, value: { ...sent, ...changes } });
  expect(alteration(staged, body({}))).toBeUndefined();
  expect(alteration(staged, body({ price: 12 })).altered).toBe("price was staged as 12.50 and arrived as 12");
  expect(alteration(staged, body({ tags: [] })).altered).toMatch(/^tags.0 was staged as "Grüße.* arrived as nothing/s);
  expect(alteration(staged, "{}")).toMatchObject({ emptied: true });
});
