// The modes. A new one is a folder here and a line below.

export { advise } from "../advise/advise.ts";
export { compare } from "../advise/compare.ts";
export { decide } from "../decide/decide.ts";
export { dispute } from "../review/dispute.ts";
export { fix } from "../review/fix.ts";
export { review } from "../review/review.ts";
