// The client for the conformance tool's auth/* scenarios: it logs in, and calls each tool. Usage: auth_client.mjs URL
import * as sdk from "@modelcontextprotocol/client";

const url = new URL(process.argv[2]);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const names = { clientId: given.client_id, clientSecret: given.client_secret };
const redirectUrl = "http://localhost/callback";
const saved = { client: given.client_id && { client_id: given.client_id, client_secret: given.client_secret } };

const browser = {
  redirectUrl,
  clientMetadataUrl: "https://conformance-test.local/client-metadata.json", // This is a name, and is never fetched.
  clientMetadata: { client_name: "test", redirect_uris: [redirectUrl] },
  clientInformation: () => saved.client,
  saveClientInformation: (client) => (saved.client = client),
  tokens: () => saved.tokens,
  saveTokens: (tokens) => (saved.tokens = tokens),
  codeVerifier: () => saved.verifier,
  saveCodeVerifier: (verifier) => (saved.verifier = verifier),
  async redirectToAuthorization(page) {
    const back = (await fetch(page, { redirect: "manual" })).headers.get("location");
    saved.code = new URL(back).searchParams.get("code");
  },
};

async function assertion({ authorizationServerUrl: audience, resourceUrl: resource }) {
  const from = { idpUrl: given.idp_issuer, idToken: given.idp_id_token, clientId: given.idp_client_id };
  const grant = await sdk.requestJwtAuthorizationGrant({ ...from, tokenEndpoint: given.idp_token_endpoint, audience, resource });
  return grant.jwtAuthGrant;
}

function provider() {
  const key = { privateKey: given.private_key_pem, algorithm: given.signing_algorithm ?? "ES256" };
  if (scenario.endsWith("credentials-jwt")) return new sdk.PrivateKeyJwtProvider({ ...names, ...key });
  if (scenario.endsWith("credentials-basic")) return new sdk.ClientCredentialsProvider(names);
  return scenario.includes("cross-app") ? new sdk.CrossAppAccessProvider({ ...names, assertion }) : browser;
}

const authProvider = provider();
for (let logins = 0; logins < 3; logins++) {
  const client = new sdk.Client({ name: "test", version: "1" });
  const transport = new sdk.StreamableHTTPClientTransport(url, { authProvider });
  try {
    await client.connect(transport);
    for (const { name } of (await client.listTools()).tools) await client.callTool({ name, arguments: {} });
    process.exit(0);
  } catch (error) {
    if (!(error instanceof sdk.UnauthorizedError)) throw error;
    await transport.finishAuth(saved.code);
  }
}
process.exit(1);
