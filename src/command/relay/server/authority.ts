import "reflect-metadata";
import { KeyObject } from "node:crypto";
import { isIP, isIPv6 } from "node:net";
import { AsnConvert } from "@peculiar/asn1-schema";
import {
  GeneralName,
  GeneralSubtree,
  GeneralSubtrees,
  id_ce_nameConstraints,
  NameConstraints,
} from "@peculiar/asn1-x509";
import * as x509 from "@peculiar/x509";
import { DAY_MS } from "../../../core/utilities/time";
import { newSecret } from "../control/secrets";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const VALID_DAYS = 365;

const subtrees = (names: Partial<GeneralName>[]) =>
  new GeneralSubtrees(names.map((name) => new GeneralSubtree({ base: new GeneralName(name) })));

/**
 * A certificate authority for one run, and the one certificate that it ever signs. It can vouch for these hosts alone,
 * and its private key is never exported.
 */
export async function createAuthority(hosts: readonly string[]) {
  const newKeys = (isExportable: boolean) => crypto.subtle.generateKey(ALGORITHM, isExportable, ["sign", "verify"]);
  const [ownKeys, serverKeys] = await Promise.all([newKeys(false), newKeys(true)]);
  const name = `CN=Quota Watch run ${newSecret(6)}`;
  const terms = {
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + VALID_DAYS * DAY_MS),
  };
  const domains = hosts.filter((host) => !isIP(host));
  const addresses = hosts.filter(isIP);
  // A kind of name that neither list has would be free.
  const constraints = new NameConstraints({
    permittedSubtrees: subtrees([
      ...domains.map((dNSName) => ({ dNSName })),
      ...addresses.map((address) => ({ iPAddress: `${address}/${isIPv6(address) ? 128 : 32}` })),
    ]),
    excludedSubtrees: addresses.length > 0 ? undefined : subtrees([{ iPAddress: "0.0.0.0/0" }, { iPAddress: "::/0" }]),
  });
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    ...terms,
    name,
    keys: ownKeys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
      new x509.Extension(id_ce_nameConstraints, true, AsnConvert.serialize(constraints)),
      await x509.SubjectKeyIdentifierExtension.create(ownKeys.publicKey),
    ],
  });
  const server = await x509.X509CertificateGenerator.create({
    ...terms,
    subject: `CN=${hosts[0]}`,
    issuer: name,
    publicKey: serverKeys.publicKey,
    signingKey: ownKeys.privateKey,
    extensions: [
      new x509.SubjectAlternativeNameExtension(
        hosts.map((value) => ({ type: isIP(value) ? "ip" : "dns", value }) as const),
      ),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      await x509.AuthorityKeyIdentifierExtension.create(ownKeys.publicKey),
    ],
  });
  const key = KeyObject.from(serverKeys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { certificate: authority.toString("pem"), server: { cert: server.toString("pem"), key } };
}
