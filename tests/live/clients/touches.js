// As examples/cpp/touches.cc: node touches.js ADDRESS [PICTURE...]

import { readFileSync } from "node:fs";
import { connect } from "pvpp";

const [address, ...pictures] = process.argv.slice(2);
const { PVPP_TOKEN: token, PVPP_TLS_CA: trusted } = process.env;
const server = connect(address, { token, tls: trusted && readFileSync(trusted) });
try {
  const frames = pictures.map((path) => ({ encoded: readFileSync(path) }));
  for await (const result of frames.length ? server.stream(frames) : server.subscribe()) {
    for (const t of result.touches) console.log(t.id, t.finger, t.phase, t.x, t.y, t.pressureKpa);
  }
} catch (error) {
  console.error(`error: ${error.message}`);
  process.exitCode = 1;
}
