// Builds the fixture application with each named bundler, minified, and packs
// each build as an ASAR.
//
//   node build.cjs NODE_MODULES SOURCE OUTPUT BUNDLER...
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { promisify } = require("node:util");

const [modules, source, output, ...bundlers] = process.argv.slice(2);
/** @param {string} name */
const load = (name) => require(path.join(modules, name));
const processes = ["main", "preload", "renderer"];
const addon = "../../native/digest.node";

/**
 * Rewrites the sources into another folder as TypeScript's CommonJS.
 * @param {string} to
 * @param {string} target
 */
function transpile(to, target) {
  const ts = load("typescript");
  fs.cpSync(path.join(source, "src"), to, { recursive: true });
  for (const name of fs.readdirSync(to, { recursive: true })) {
    if (!name.endsWith(".js")) continue;
    const file = path.join(to, name);
    const compilerOptions = { module: "commonjs", target, esModuleInterop: true, downlevelIteration: true };
    fs.writeFileSync(file, ts.transpileModule(fs.readFileSync(file, "utf8"), { compilerOptions }).outputText);
  }
  return to;
}

/** @param {string} code */
const minify = async (code) => (await load("terser").minify(code, { toplevel: true })).code;

/** Gives webpack's modules and chunks other numbers. */
function renumbering() {
  const { ids } = load("webpack");
  return [new ids.DeterministicModuleIdsPlugin({ salt: 7, maxLength: 4 }), new ids.DeterministicChunkIdsPlugin({ maxLength: 4 })];
}

/**
 * @param {string} name the package that holds webpack
 * @param {string} from
 * @param {string} out
 * @param {object} extra
 */
async function webpack(name, from, out, extra) {
  for (const part of processes) {
    const stats = await promisify(load(name))({
      mode: "production",
      context: from,
      entry: `./${part}/index.js`,
      target: part === "renderer" ? "web" : `electron-${part}`,
      node: { __dirname: false },
      externals: { [addon]: `commonjs ${addon}` },
      output: { path: path.join(out, part), filename: "index.js", chunkFilename: "[id].[contenthash].js", hashFunction: "sha256" },
      plugins: process.env.RENUMBER && name === "webpack" ? renumbering() : [],
      ...extra,
    });
    if (stats.hasErrors()) throw new Error(stats.toString());
  }
}

/** @type {Record<string, (out: string) => Promise<unknown>>} */
const builders = {
  webpack: (out) => webpack("webpack", path.join(source, "src"), out, { devtool: "source-map" }),
  // Without concatenation every module keeps its number.
  "webpack-modules": (out) =>
    webpack("webpack", path.join(source, "src"), out, { optimization: { concatenateModules: false, moduleIds: "natural" } }),
  async webpack4(out) {
    // webpack 4 asks for MD4, which Node no longer has.
    const crypto = require("node:crypto");
    const createHash = crypto.createHash;
    crypto.createHash = (name) => createHash(name === "md4" ? "sha256" : name);
    await webpack("webpack4", transpile(path.join(output, "es5"), "es5"), out, { optimization: { minimize: false } });
    for (const part of processes) {
      const file = path.join(out, part, "index.js");
      fs.writeFileSync(file, await minify(fs.readFileSync(file, "utf8")));
    }
  },
  async esbuild(out) {
    for (const part of processes) {
      const web = part === "renderer";
      await load("esbuild").build({
        entryPoints: [path.join(source, "src", part, "index.js")],
        outdir: path.join(out, part),
        bundle: true,
        minify: true,
        splitting: web,
        format: web ? "esm" : "cjs",
        platform: web ? "browser" : "node",
        external: ["electron", "*.node"],
      });
    }
  },
  async rollup(out) {
    for (const part of processes) {
      const bundle = await load("rollup").rollup({
        input: path.join(source, "src", part, "index.js"),
        external: (id) => !/\.js$/.test(id),
        plugins: [{ name: "minify", renderChunk: minify }],
      });
      await bundle.write({ dir: path.join(out, part), format: part === "renderer" ? "es" : "cjs" });
    }
    fs.copyFileSync(path.join(source, "src/main/digest.cjs"), path.join(out, "main/digest.cjs"));
  },
  async browserify(out) {
    const from = transpile(path.join(output, "es2016"), "es2016");
    for (const part of processes) {
      const bundler = load("browserify")(path.join(from, part, "index.js"), { builtins: false, detectGlobals: false });
      bundler.exclude("electron").exclude("path").exclude(addon);
      const code = await promisify(bundler.bundle).call(bundler);
      fs.mkdirSync(path.join(out, part), { recursive: true });
      fs.writeFileSync(path.join(out, part, "index.js"), await minify(String(code)));
    }
  },
};

(async () => {
  for (const name of bundlers) {
    const app = path.join(output, name);
    await builders[name](path.join(app, "src"));
    for (const file of ["package.json", "src/renderer/index.html"]) {
      fs.copyFileSync(path.join(source, file), path.join(app, file));
    }
    fs.cpSync(path.join(source, "native"), path.join(app, "native"), { recursive: true });
    await load("@electron/asar").createPackageWithOptions(app, `${app}.asar`, { unpack: "*.node" });
  }
})().catch((error) => {
  console.error(error);
  process.exit(1);
});
