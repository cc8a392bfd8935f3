// The limits of the `read` level, which each harness puts into its own kind of rules.

/** Model calls for one question. */
export const READ_STEPS = 20;
