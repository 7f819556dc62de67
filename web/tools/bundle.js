// Bundles the page into the directory named on the command line, with a gzipped copy of each file.
import { mkdirSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

const outputDirectory = process.argv[2];
const { outputFiles } = await build({
  entryPoints: { app: "src/main.tsx", index: "src/index.html", icon: "src/icon.svg" },
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: ["es2022", "chrome100", "firefox112", "safari16"],
  outdir: outputDirectory,
  write: false,
  logLevel: "warning",
});

mkdirSync(outputDirectory, { recursive: true });
for (const { path, contents } of outputFiles) {
  writeFileSync(path, contents);
  writeFileSync(`${path}.gz`, gzipSync(contents, { level: 9 }));
}
