// Doing a piece of work once for many callers.

import { setImmediate as nextTurn } from "node:timers/promises";

/** Computes the result when it is first asked for. */
export function once<Value>(compute: () => Value): () => Value {
  let known: { value: Value } | undefined;
  return () => {
    known ??= { value: compute() };
    return known.value;
  };
}

/** Computes one result for each object, and keeps it as long as the object lives. The object must not change. */
export function oncePerObject<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, { value: Value }>();
  return (key) => {
    const entry = known.get(key) ?? { value: compute(key) };
    known.set(key, entry);
    return entry.value;
  };
}

/** Gathers the keys that are asked for at the same time, up to `most`. `askAll` answers them in their order. */
export function inBatches<Key, Value>(
  most: number,
  askAll: (keys: Key[]) => Promise<Value[]>,
): (key: Key) => Promise<Value | undefined> {
  let open: { keys: Key[]; values: Promise<Value[]> } | undefined;
  return async (key) => {
    if (!open || open.keys.length === most) {
      const keys: Key[] = [];
      const values = nextTurn().then(() => {
        if (open?.keys === keys) open = undefined;
        return askAll(keys);
      });
      open = { keys, values };
    }
    const { keys, values } = open;
    const place = keys.push(key) - 1;
    return (await values)[place];
  };
}

/** The items by their key, in order. Node 18 lacks `Map.groupBy`. */
export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, [Item, ...Item[]]> {
  const groups = new Map<Key, [Item, ...Item[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
