// A certificate authority that lives as long as this process. Its key is never written down.
import { KeyObject, webcrypto } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createSecureContext, type SecureContext } from "node:tls";
import { scratchFolder } from "./scratch.js";

export interface Authority {
  /** The path of its certificate, in PEM. */
  file: string;
  /** For a server on loopback. */
  context: SecureContext;
}

const DAY_MS = 86_400_000;
const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

let made: Promise<Authority> | undefined;

async function makeAuthority(): Promise<Authority> {
  const x509 = await import("@peculiar/x509");
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [own, server] = await Promise.all([newKeys(), newKeys()]);
  const common = {
    issuer: "CN=outbox-crashtest throwaway authority",
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 30 * DAY_MS),
    signingAlgorithm: ALGORITHM,
    signingKey: own.privateKey,
  };
  const authority = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: own.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      await x509.SubjectKeyIdentifierExtension.create(own.publicKey),
    ],
  });
  const leaf = await x509.X509CertificateGenerator.create({
    ...common,
    // pgjdbc and older libpq compare an address with the common name.
    subject: "CN=127.0.0.1",
    publicKey: server.publicKey,
    extensions: [
      new x509.SubjectAlternativeNameExtension([
        { type: "dns", value: "localhost" },
        { type: "ip", value: "127.0.0.1" },
      ]),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(own.publicKey),
    ],
  });
  const file = join((await scratchFolder("authority")).path, "ca.pem");
  await writeFile(file, `${authority.toString("pem")}\n`);
  const key = KeyObject.from(server.privateKey).export({ type: "pkcs8", format: "pem" });
  return { file, context: createSecureContext({ key, cert: leaf.toString("pem") }) };
}

export function authority(): Promise<Authority> {
  made ??= makeAuthority();
  return made;
}
