/** Deciding on each kind of write. `../replicas/dashboard.test.ts` does the same on Redis. */

import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { startApp, startShop, temporaryFolder } from "../support/apps.ts";
import { inShop, testDeciding } from "./deciding.ts";
import { proxyWith } from "./proxy.ts";
import { serve } from "./serve.ts";
import { agentOf, askFor, connect } from "./shop.ts";

testDeciding("one process", async (t) => inShop(t, await startShop(t)));

testDeciding("an OAuth caller", async (t) => {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const keys = [{ ...publicKey.export({ format: "jwk" }), kid: "only", alg: "EdDSA" }];
  const issuer: string = await serve(t, ({ url }, response) =>
    response.end(
      JSON.stringify(url === "/keys" ? { keys } : { issuer, jwks_uri: `${issuer}/keys` }),
    ),
  );
  const app = await startApp(t, "oauth-fixture", { SPARDA_OAUTH_ISSUER: issuer });
  const claims = {
    iss: issuer,
    aud: app.mcp,
    exp: Math.floor(Date.now() / 1000) + 600,
    scope: "sparda:write",
    sub: "night-shift",
    name: "Night shift",
  };
  const signed = [{ alg: "EdDSA", kid: "only", typ: "at+jwt" }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  const signature = sign(null, Buffer.from(signed), privateKey).toString("base64url");
  const agent = await connect(t, app.mcp, { authorization: `Bearer ${signed}.${signature}` });
  return {
    address: app,
    ask: (mark) => askFor(agent, "put_count", { body: mark.length }),
    hasRun: async (mark) => (await (await fetch(`${app.origin}/count`)).json()) === mark.length,
    shows: /Night shift \(oauth:night-shift\).*PUT \/count\s+body\s+0\s+6/s,
  };
});

testDeciding("a file upload", async (t) => {
  const app = await startApp(t, "archive");
  const agent = await agentOf(t, app);
  const bytes = Buffer.alloc(300_000, "scan");
  const body = { base64: bytes.toString("base64"), mediaType: "image/png" };
  return {
    address: app,
    ask: (mark) => askFor(agent, "put_files_by_name", { name: `${mark}.png`, body }),
    hasRun: async (mark) => (await fetch(`${app.origin}/files/${mark}.png`)).ok,
    shows: new RegExp(`wanted.png.*${createHash("sha256").update(bytes).digest("hex")}`, "s"),
  };
});

testDeciding("an external server's write", async (t) => {
  const files = await realpath(await temporaryFolder(t));
  const server = "../node_modules/@modelcontextprotocol/server-filesystem/dist/index.js";
  const config = {
    upstreams: { files: { command: "node", args: [join(import.meta.dirname, server), files] } },
    tools: { files_write_file: { enabled: true } },
  };
  const { address, agent } = await proxyWith(t, config, "files_write_file");
  return {
    address,
    ask: (mark) => askFor(agent, "files_write_file", { path: join(files, mark), content: "Hello" }),
    hasRun: async (mark) => existsSync(join(files, mark)),
    shows: /CALL files\/write_file.*content\s+Hello/s,
  };
});
