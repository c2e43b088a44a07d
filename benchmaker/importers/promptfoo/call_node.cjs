// Runs a configuration's JavaScript for scripts.py.
const net = require("node:net");
const { pathToFileURL } = require("node:url");

process.mainModule.require = require("node:module").createRequire(`${process.cwd()}/`);

const providers = new Map();

async function functionOf({ file, name, body, parameters }) {
  if (!file) {
    const inline = new Function(...parameters, "process", body);
    return (...given) => inline(...given, process);
  }
  const module = await import(pathToFileURL(file));
  const main = module.default?.default ?? module.default;
  const found = name ? (module[name] ?? main?.[name]) : main;
  if (typeof found !== "function") throw new Error(`it exports no function ${name}`);
  if (!found.prototype?.callApi && !/^class\b/.test(found)) return found;
  return (prompt, options, context) => {
    const key = JSON.stringify([file, options]);
    if (!providers.has(key)) providers.set(key, new found(options));
    return providers.get(key).callApi(prompt, context, {});
  };
}

async function outcome(request) {
  let failure = "broken";
  try {
    const called = await functionOf(request);
    failure = "thrown";
    return JSON.stringify({ value: request.arguments && (await called(...request.arguments)) });
  } catch (error) {
    if (/MODULE_NOT_FOUND/.test(error?.code)) failure = "broken";
    return JSON.stringify({ [failure]: String(error).split("\n")[0] });
  }
}

const connection = new net.Socket({ fd: Number(process.argv.at(-1)) });
let chunks = [];
let missing = null;
connection.on("close", () => process.exit());
connection.on("data", async (chunk) => {
  chunks.push(chunk);
  missing = (missing ?? 8 + Number(chunk.readBigUInt64BE())) - chunk.length;
  if (missing) return;
  const request = JSON.parse(Buffer.concat(chunks).subarray(8));
  [chunks, missing] = [[], null];
  const [size, reply] = [Buffer.alloc(8), Buffer.from(await outcome(request))];
  size.writeBigUInt64BE(BigInt(reply.length));
  connection.write(Buffer.concat([size, reply]));
});
