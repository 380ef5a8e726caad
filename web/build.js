// Writes the pages, and the client as one module, where the server serves them from.
import { rm } from "node:fs/promises";
import { build } from "esbuild";

const outdir = "../descent_lease/static";
await Promise.all([outdir, "dist"].map((path) => rm(path, { recursive: true, force: true })));
await build({
  entryPoints: {
    "descent-lease": "src/client/index.ts",
    app: "src/page/main.ts",
    style: "src/styles/index.css",
    index: "src/page/index.html",
    icon: "src/page/icon.svg",
  },
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir,
  logLevel: "warning",
});
