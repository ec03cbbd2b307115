import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { rootCertificates } from "node:tls";
import { promisify } from "node:util";
import which from "which";
import type { Environment } from "../../glue/variables";
import { OWNER_ONLY_FILE } from "../../relay/data-folder/data-folder";
import { SYSTEM } from "../../relay/system";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const SYSTEM_WGETRCS = ["/etc/wgetrc", "/usr/local/etc/wgetrc", "/opt/homebrew/etc/wgetrc"];
const PHP_PATIENCE_MS = 2_000;

/** Each of these replaces a client's usual certificates. With it are the variables that its clients would otherwise obey. */
const REPLACING = {
  SSL_CERT_FILE: ["SSL_CERT_FILE", "SSL_CERT_DIR"],
  CURL_CA_BUNDLE: ["CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"],
  REQUESTS_CA_BUNDLE: ["REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"],
};
/** Each of these adds to them. */
const ADDING = ["NODE_EXTRA_CA_CERTS", "DENO_CERT"];

/** Of a file, or of a folder's files. One that cannot be read gives a client nothing either. */
function textOf(path: string): string {
  try {
    if (!statSync(path).isDirectory()) return readFileSync(path, "latin1");
    const files = readdirSync(path).map((name) => join(path, name));
    const texts = files.filter((file) => statSync(file, { throwIfNoEntry: false })?.isFile()).map(textOf);
    return [...new Set(texts.filter((text) => text.includes("CERTIFICATE-----")))].join("\n");
  } catch {
    return "";
  }
}

/** Those of the first file that curl would have read. */
function curlSettingsOf({ CURL_HOME, XDG_CONFIG_HOME, HOME, USERPROFILE, APPDATA }: Environment): string {
  const folders = [CURL_HOME, XDG_CONFIG_HOME, HOME, USERPROFILE, APPDATA].flatMap((folder) => folder || []);
  const files = folders.flatMap((folder) => [".curlrc", "_curlrc"].map((name) => join(folder, name)));
  return textOf(files.find(existsSync) ?? "");
}

interface PhpSetting {
  name: string;
  path: string;
}

/** The setting that PHP's curl takes its certificates from, which only PHP can tell. Undefined with no PHP. */
export async function phpSetting(env: Environment): Promise<PhpSetting | undefined> {
  const php = which.sync("php", { path: env.PATH, nothrow: true });
  if (!php) return undefined;
  const script = 'echo "\\n", ini_get("openssl.cafile"), "\\n", ini_get("curl.cainfo");';
  const asking = promisify(execFile)(php, ["-r", script], { env, timeout: PHP_PATIENCE_MS });
  asking.child.stdin?.end();
  const { stdout } = await asking.catch(() => ({ stdout: "" }));
  const [cafile = "", cainfo = ""] = stdout.split("\n").slice(-2);
  return cafile ? { name: "openssl.cafile", path: cafile } : { name: "curl.cainfo", path: cainfo };
}

/** The variables that name a run's files, for a program with the user's environment and for one with none. */
export interface Trust {
  own: Environment;
  bare: Environment;
}

/**
 * Writes the files by which programs that use the run's proxy trust its authority, besides all that they trusted
 * before. The files hold only public certificates and the settings of wget and curl.
 */
export function writeTrust(own: Environment, php: PhpSetting | undefined, certificate: string, folder: string): Trust {
  const files = new Map<string, string>();
  function fileWith(text: string, extension: string, encoding: BufferEncoding): string {
    const file = files.get(text) ?? join(folder, `${files.size}.${extension}`);
    if (!files.has(text)) writeFileSync(file, text, { encoding, mode: OWNER_ONLY_FILE });
    files.set(text, file);
    return file;
  }
  const bundleWith = (certificates: string) => fileWith(`${certificates}\n${certificate}\n`, "pem", "latin1");
  function usualWithOurs(ownPath: string | undefined): string {
    const path = ownPath || SYSTEM_BUNDLES.find(existsSync);
    return bundleWith(path ? textOf(path) : rootCertificates.join("\n"));
  }
  if (php) fileWith(`${php.name} = '${usualWithOurs(php.path)}'\n`, "ini", "utf8");

  function curlHomeFor(env: Environment, bundle: string): string {
    const home = mkdtempSync(join(folder, "curl-"));
    // The run's authority publishes no list of revoked certificates. The user's own settings come last, and so win.
    const ours = Buffer.from(`cacert = ${JSON.stringify(bundle)}\nssl-revoke-best-effort\n`).toString("latin1");
    writeFileSync(join(home, ".curlrc"), ours + curlSettingsOf(env), { encoding: "latin1", mode: OWNER_ONLY_FILE });
    return home;
  }

  function variablesFor(env: Environment): Environment {
    const variables: Environment = {};
    for (const [name, obeyed] of Object.entries(REPLACING)) {
      variables[name] = usualWithOurs(obeyed.map((each) => env[each]).find(Boolean));
    }
    for (const name of ADDING) variables[name] = bundleWith(textOf(env[name] ?? ""));
    const wgetrc = textOf(env.SYSTEM_WGETRC ?? SYSTEM_WGETRCS.find(existsSync) ?? "");
    const [, wgetsOwn = ""] = /^\s*ca[-_]?certificate\s*=\s*(.*\S)/im.exec(wgetrc) ?? [];
    variables.SYSTEM_WGETRC = fileWith(
      `${wgetrc}\nca_certificate = ${bundleWith(textOf(wgetsOwn))}\n`,
      "wgetrc",
      "utf8",
    );
    if (SYSTEM.curlNeedsSettings) variables.CURL_HOME = curlHomeFor(env, variables.CURL_CA_BUNDLE ?? "");
    // An empty entry stands for PHP's own folder.
    if (php) variables.PHP_INI_SCAN_DIR = `${env.PHP_INI_SCAN_DIR ?? ""}${delimiter}${folder}`;
    return variables;
  }
  return { own: variablesFor(own), bare: variablesFor({}) };
}
