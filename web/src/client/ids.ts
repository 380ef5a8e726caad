/** The canonical text of the UUID that is this 128-bit number. */
export function uuidText(value: bigint): string {
  const hex = value.toString(16).padStart(32, "0");
  return hex.replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

/** `crypto.randomUUID` is missing from a page served over plain HTTP, as on a home network. */
export function newId(): string {
  const [hi = 0n, lo = 0n] = crypto.getRandomValues(new BigUint64Array(2));
  return uuidText((hi << 64n) | lo);
}
