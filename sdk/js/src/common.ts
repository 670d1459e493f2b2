/** What the package exports in Node and in the browser alike. */

export * from "./client.js";
export type { Init } from "./codec.js";
export * from "./messages.js";
export { PvppError } from "./transport.js";
export * from "./values.js";
