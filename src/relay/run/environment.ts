import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { rootCertificates } from "node:tls";
import { fileURLToPath } from "node:url";
import { messageOf, UserError } from "../../basics/errors";
import { isCoveredBy, noProxyEntries } from "../base/proxies";
import type { Interceptor } from "./interceptor";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/** Each of these replaces a client's usual certificates. With it are the variables that its clients would otherwise obey. */
const BUNDLE_VARIABLES = {
  SSL_CERT_FILE: ["SSL_CERT_FILE", "SSL_CERT_DIR"],
  CURL_CA_BUNDLE: ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"],
  REQUESTS_CA_BUNDLE: ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"],
};

/** Of a file, or of a folder's files. */
function certificatesIn(path: string): string {
  const kind = statSync(path, { throwIfNoEntry: false });
  if (!kind?.isDirectory()) return kind ? readFileSync(path, "latin1") : "";
  const files = readdirSync(path).map((name) => join(path, name));
  const texts = files.filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile()).map(certificatesIn);
  return [...new Set(texts.filter((text) => text.includes("CERTIFICATE-----")))].join("\n");
}

async function trustFor(env: NodeJS.ProcessEnv, certificate: string, folder: string): Promise<NodeJS.ProcessEnv> {
  const files = new Map<string, string>();
  function withOurs(certificates: string): string {
    const file = files.get(certificates) ?? join(folder, `certificates-${files.size}.pem`);
    if (!files.has(certificates)) writeFileSync(file, `${certificates}\n${certificate}\n`, "latin1");
    files.set(certificates, file);
    return file;
  }
  const bundles = Object.entries(BUNDLE_VARIABLES).map(([name, obeyed]) => {
    const path = obeyed.map((each) => env[each]).find(Boolean) ?? SYSTEM_BUNDLES.find(existsSync);
    return [name, withOurs(path ? certificatesIn(path) : rootCertificates.join("\n"))];
  });
  return {
    ...Object.fromEntries(bundles),
    NODE_EXTRA_CA_CERTS: withOurs(certificatesIn(env.NODE_EXTRA_CA_CERTS ?? "")),
  };
}

/** An entry of `NO_PROXY` must not lead a watched call past the run. The tunnel still goes by the user's whole list. */
function proxyVariables(env: NodeJS.ProcessEnv, { proxyUrl, origins }: Interceptor): NodeJS.ProcessEnv {
  const entries = noProxyEntries(env);
  const kept = entries.filter((entry) => !origins.some((origin) => isCoveredBy(entry, origin)));
  const changes = {
    HTTPS_PROXY: proxyUrl,
    ...(kept.length < entries.length && { NO_PROXY: kept.join(",") }),
    ...(entries.includes("*") && { HTTP_PROXY: undefined, ALL_PROXY: undefined }),
    ...(origins.some(({ protocol }) => protocol === "http:") && { HTTP_PROXY: proxyUrl }),
  };
  return Object.fromEntries(
    Object.entries(changes).flatMap(([name, value]) => [
      [name, value],
      [name.toLowerCase(), value],
    ]),
  );
}

/** Runs a task with the user's environment, and what leads a command's calls through the run. Its files hold only public certificates. */
export async function withEnvironment<Result>(
  interceptor: Interceptor,
  task: (env: NodeJS.ProcessEnv) => Promise<Result>,
): Promise<Result> {
  const { env } = process;
  const preload = fileURLToPath(new URL(/* @vite-ignore */ "preload.cjs", import.meta.url));
  const cannotPrepare = (error: unknown) =>
    Promise.reject(new UserError(`Cannot write the run's certificates (${messageOf(error)}).`));
  const folder = await mkdtemp(join(tmpdir(), "quota-watch-run-")).catch(cannotPrepare);
  try {
    return await task({
      ...env,
      ...(await trustFor(env, interceptor.certificate, folder).catch(cannotPrepare)),
      ...proxyVariables(env, interceptor),
      NODE_OPTIONS: `--require ${JSON.stringify(preload)} ${env.NODE_OPTIONS ?? ""}`.trim(),
      QUOTA_WATCH_INTERCEPT: JSON.stringify(interceptor.ports),
    });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
