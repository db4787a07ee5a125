// Analyses a binary with the official TypeScript client, once in each protocol
// era, and prints a line for each: the version, then the results.
const [sdk, url, token, path, pattern] = process.argv.slice(2);
const { Client, StreamableHTTPClientTransport } = await import(sdk);

for (const options of [{}, { versionNegotiation: { mode: "auto" } }]) {
  const client = new Client({ name: "test", version: "1" }, options);
  const transport = new StreamableHTTPClientTransport(new URL(url), {
    requestInit: { headers: { Authorization: `Bearer ${token}` } },
  });
  await client.connect(transport);
  await client.listTools();

  /**
   * @param {string} name
   * @param {Record<string, unknown>} args
   * @returns {Promise<string>}
   */
  const call = async (name, args) => {
    const result = await client.callTool({ name, arguments: args });
    if (result.isError) throw new Error(`${name}: ${JSON.stringify(result)}`);
    return JSON.stringify(result);
  };
  await call("open_binary", { path });
  console.log(client.getNegotiatedProtocolVersion(), await call("binary_overview", {}), await call("search_strings", { pattern }));
  await call("close_binary", {});
  await transport.terminateSession();
  await client.close();
}
