// Generates TypeScript from the protobuf schemas into web/generated.
import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";

const outputDirectory = "generated";
const schemas = ["anatomy", "interventions", "options", "results", "service", "session", "view"].map(
  (name) => `gheart/v1/${name}.proto`,
);
mkdirSync(outputDirectory, { recursive: true });
execFileSync(
  process.env.PROTOC ?? "protoc",
  [
    "-I../proto",
    "--plugin=protoc-gen-es=node_modules/.bin/protoc-gen-es",
    `--es_out=target=ts:${outputDirectory}`,
    ...schemas,
  ],
  { stdio: "inherit" },
);
