// Several records share a row, each after its length.

export const LENGTH_BYTES = 4

export function joinRecords(records: readonly Uint8Array[], bytes: number): Buffer {
  const data = Buffer.allocUnsafe(bytes)
  let at = 0
  for (const record of records) {
    at = data.writeUInt32LE(record.length, at)
    data.set(record, at)
    at += record.length
  }
  return data
}

export function* splitRecords(data: Buffer): Generator<Uint8Array> {
  for (let at = 0; at < data.length;) {
    const start = at + LENGTH_BYTES
    at = start + data.readUInt32LE(at)
    yield data.subarray(start, at)
  }
}
