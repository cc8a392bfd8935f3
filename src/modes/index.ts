// The modes. A new one is a folder here and a line below.

export { advise } from "./advise/index.ts";
export { compare } from "./compare/index.ts";
export { decide } from "./decide/index.ts";
export { dispute } from "./dispute/index.ts";
export { fix } from "./fix/index.ts";
export { review } from "./review/index.ts";
