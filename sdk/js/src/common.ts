/** What the package exports in Node and in the browser alike. */

export * from "./client.js";
export type * from "./messages.js";
export { PressureService, ViewerService } from "./messages.js";
export { PvppError } from "./transport.js";
export * from "./values.js";
