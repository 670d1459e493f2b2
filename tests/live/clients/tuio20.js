// Gives OSC messages, as JSON, to Interactive Scape's TUIO 2.0 client, and prints each frame's pointers.

import { readFileSync } from "node:fs";
import { Tuio20Client, TuioReceiver } from "./node_modules/tuio-client/dist/tuio-client.es.js";

const receiver = new (class extends TuioReceiver { connect() {} })();
const client = new Tuio20Client(receiver);
client.connect();
for (const bundle of JSON.parse(readFileSync(0))) {
  bundle.forEach((message) => receiver.onOscMessage(message));
  const pointers = client.getTuioPointerList().map((p) => [p.sessionId, p.tuId, p.position.x, p.position.y, p.press]);
  console.log(JSON.stringify([client.dim, pointers]));
}
