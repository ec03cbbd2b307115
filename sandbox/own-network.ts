import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { createSecureContext } from "node:tls";
import { generate } from "selfsigned";
import type { Sandbox } from "./sandbox";
import { answer } from "./servers/answer";
import { API_IDS, APIS } from "./simulators/apis";

/** Where own-network.hosts puts every host. */
export const OWN_ADDRESS = "192.0.2.1";
const SYSTEM_BUNDLE = "/etc/ssl/certs/ca-certificates.crt";

const KIND = { keyType: "ec", algorithm: "sha256" } as const;

async function createAuthority(hosts: string[]) {
  const ca = await generate([{ name: "commonName", value: `Authority of ${hosts.at(-1)}` }], {
    ...KIND,
    extensions: [
      { name: "basicConstraints", cA: true, critical: true },
      { name: "keyUsage", keyCertSign: true, critical: true },
    ],
  });
  const server = await generate([{ name: "commonName", value: "Quota Watch sandbox" }], {
    ...KIND,
    ca: { key: ca.private, cert: ca.cert },
    extensions: [{ name: "subjectAltName", altNames: hosts.map((value) => ({ type: 2, value })) }],
  });
  return { certificate: ca.cert, server: { key: server.private, cert: server.cert } };
}

/**
 * Within own-network.sh, serves the simulators by HTTPS under their real names. `trusted.test` has a certificate that
 * the system trusts, as they do, and `private.test` one that it does not. Gives the files of the two authorities.
 */
export async function serveOwnNetwork(sandbox: Sandbox, folder: string) {
  if (!process.env.QUOTA_WATCH_OWN_NETWORK)
    throw new Error("This needs sandbox/own-network.sh, or it could reach a provider.");
  const apiAt = new Map(API_IDS.map((id) => [new URL(APIS[id].origin).host, sandbox[id]]));
  const trusted = await createAuthority([...apiAt.keys(), "trusted.test"]);
  const untrusted = await createAuthority(["private.test"]);
  const files = { trusted: join(folder, "trusted.pem"), private: join(folder, "private.pem") };
  writeFileSync(files.trusted, trusted.certificate);
  writeFileSync(files.private, untrusted.certificate);
  writeFileSync(join(folder, "system.pem"), `${readFileSync(SYSTEM_BUNDLE, "latin1")}\n${trusted.certificate}\n`);
  execFileSync("mount", ["--bind", join(folder, "system.pem"), SYSTEM_BUNDLE]);

  const privateContext = createSecureContext(untrusted.server);
  const server = createServer(
    {
      ...trusted.server,
      keepAliveTimeout: 0,
      SNICallback: (name, use) => use(null, name === "private.test" ? privateContext : undefined),
    },
    (incoming, outgoing) => {
      const { host = "" } = incoming.headers;
      void answer(
        `https://${host}`,
        apiAt.get(host)?.respond ?? (() => ({ status: 203, body: host })),
        incoming,
        outgoing,
      );
    },
  );
  await once(server.listen(443, OWN_ADDRESS), "listening");
  function close(): void {
    server.close().closeAllConnections();
    execFileSync("umount", [SYSTEM_BUNDLE]);
  }
  return { files, close };
}
