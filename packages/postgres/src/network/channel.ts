import type { Socket } from 'node:net'
import { deserialize, serialize } from 'node:v8'
// Not the main entry: its native decoder gives slices of one long string, which pin it and compare slowly.
import { Packr } from 'msgpackr/pack'

/** A longer message goes in pieces of this size, between which the short ones pass. */
const PIECE_BYTES = 64 * 2 ** 10
/** Past this, a peer that does not read loses messages, rather than have them all held in memory. */
const MAX_BACKLOG_BYTES = 256 * 2 ** 20
const HEADER_BYTES = 4
const Kind = { whole: 0, piece: 1, lastPiece: 2, ping: 3 } as const
const NO_BYTES = Buffer.alloc(0)

/** The first byte of what V8 serializes. In MessagePack it is a bare -1, which is never sent. */
const V8_MARK = 0xff

const packr = new Packr({ useRecords: false })

/** Values over one socket. All that is sent in one turn of the event loop is one write. */
export class Channel {
  /** Ticks since anything arrived. Unlike time, a stall of this thread does not add to it. */
  silentTicks = 0
  private frames: [kind: number, payload: Uint8Array][] = []
  private frameBytes = 0
  /** Long messages, by identity, so that one that is resent is not queued again while it waits. */
  private readonly long = new Map<unknown, Buffer>()
  private longBytes = 0
  private isFlushScheduled = false
  private unread: Buffer = NO_BYTES
  private pieces: Buffer[] = []

  constructor(
    readonly socket: Socket,
    private readonly receive: (value: unknown) => void,
  ) {
    socket.setNoDelay(true)
    socket.on('data', (bytes: Buffer) => this.read(bytes))
    socket.on('drain', () => this.flushSoon())
    // `close` follows, and whoever sent something sends it again.
    socket.on('error', () => {})
  }

  /** The fast encoding drops a byte order mark from the start of a long string. `isExact` takes one that does not. */
  send(value: unknown, identity?: unknown, isExact = false): void {
    if (this.socket.writableLength + this.longBytes > MAX_BACKLOG_BYTES || this.long.has(identity)) return
    const payload = isExact ? serialize(value) : packr.pack(value)
    if (payload.length <= PIECE_BYTES) return this.push(Kind.whole, payload)
    this.long.set(identity, payload)
    this.longBytes += payload.length
    this.flushSoon()
  }

  ping(): void {
    this.push(Kind.ping, NO_BYTES)
  }

  private push(kind: number, payload: Uint8Array): void {
    this.frames.push([kind, payload])
    this.frameBytes += HEADER_BYTES + payload.length
    this.flushSoon()
  }

  private flushSoon(): void {
    if (this.isFlushScheduled) return
    this.isFlushScheduled = true
    setImmediate(() => this.flush())
  }

  private flush(): void {
    if (!this.socket.writableNeedDrain) this.pushPiece()
    this.isFlushScheduled = false
    if (this.frames.length === 0 || this.socket.destroyed) return
    const bytes = Buffer.allocUnsafe(this.frameBytes)
    let at = 0
    for (const [kind, payload] of this.frames) {
      at = bytes.writeUInt32LE((payload.length << 8) | kind, at)
      bytes.set(payload, at)
      at += payload.length
    }
    this.frames = []
    this.frameBytes = 0
    if (this.socket.write(bytes) && this.long.size > 0) this.flushSoon()
  }

  private pushPiece(): void {
    for (const [identity, rest] of this.long) {
      const piece = rest.subarray(0, PIECE_BYTES)
      const isLast = piece.length === rest.length
      if (isLast) this.long.delete(identity)
      else this.long.set(identity, rest.subarray(PIECE_BYTES))
      this.longBytes -= piece.length
      return this.push(isLast ? Kind.lastPiece : Kind.piece, piece)
    }
  }

  private read(arrived: Buffer): void {
    this.silentTicks = 0
    const bytes = this.unread.length > 0 ? Buffer.concat([this.unread, arrived]) : arrived
    let at = 0
    while (at + HEADER_BYTES <= bytes.length && !this.socket.destroyed) {
      const header = bytes.readUInt32LE(at)
      const end = at + HEADER_BYTES + (header >>> 8)
      if (end > bytes.length) break
      this.take(header & 0xff, bytes.subarray(at + HEADER_BYTES, end))
      at = end
    }
    this.unread = bytes.subarray(at)
  }

  private take(kind: number, payload: Buffer): void {
    if (kind === Kind.ping) return
    if (kind !== Kind.whole) this.pieces.push(payload)
    if (kind === Kind.piece) return
    let value: unknown
    try {
      const bytes = kind === Kind.whole ? payload : Buffer.concat(this.pieces.splice(0))
      value = bytes[0] === V8_MARK ? deserialize(bytes) : packr.unpack(bytes)
    } catch {
      return void this.socket.destroy()
    }
    this.receive(value)
  }
}
