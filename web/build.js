// Bundles the app into dist/, gzipped, which is the form that the binary embeds and serves.
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const bundle = await build({
  entryPoints: { app: "src/main.tsx", style: "src/style/index.css" },
  entryNames: "[name]-[hash]",
  chunkNames: "[name]-[hash]",
  outdir: "dist",
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.4"],
  write: false,
});

const files = new Map(bundle.outputFiles.map((file) => [basename(file.path), file.contents]));
const hashed = (pattern) => [...files.keys()].find((name) => pattern.test(name));
const page = (await readFile("src/index.html", "utf8"))
  .replace("app.js", hashed(/^app-.*\.js$/))
  .replace("style.css", hashed(/^style-.*\.css$/));
files.set("index.html", page);
for (const name of await readdir("public")) files.set(name, await readFile(join("public", name)));

for (const name of await readdir("dist")) if (name.endsWith(".gz")) await rm(join("dist", name));
for (const [name, contents] of files) await writeFile(join("dist", `${name}.gz`), gzipSync(contents, { level: 9 }));
