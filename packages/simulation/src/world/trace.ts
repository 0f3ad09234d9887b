export interface TraceLine {
  /** Virtual milliseconds since the start. */
  atMs: number
  source: string
  text: string
}

const MAX_LINES = 200_000

/** A fingerprint of all that happened in a run, and the part of it that people read. */
export class Trace {
  private lines: TraceLine[] = []
  private low = 0x811c9dc5 | 0
  private high = 0x1b873593

  mix(value: number): void {
    this.low = Math.imul(this.low ^ value, 0x01000193)
    this.low ^= this.low >>> 15
    this.high = Math.imul((this.high << 5) | (this.high >>> 27), 0x2c1b3c6d) ^ this.low
  }

  mixText(text: string): void {
    for (let at = 0; at < text.length; at++) this.mix(text.charCodeAt(at))
  }

  get hash(): string {
    return [this.high, this.low].map((lane) => (lane >>> 0).toString(16).padStart(8, '0')).join('')
  }

  /** Notes stay out of the hash, so that a run can be repeated with more of them. */
  note(atMs: number, source: string, text: string): void {
    if (this.lines.length === MAX_LINES) this.lines = this.lines.slice(MAX_LINES / 2)
    this.lines.push({ atMs, source, text })
  }

  /** In order of time: the engine reports its events in batches, a little late. */
  read(): TraceLine[] {
    return this.lines.toSorted((a, b) => a.atMs - b.atMs)
  }
}

export function formatTime(atMs: number): string {
  return `${(atMs / 1000).toFixed(4)}s`
}

export function formatTrace(lines: readonly TraceLine[]): string {
  return lines
    .map(({ atMs, source, text }) => `${formatTime(atMs).padStart(11)}  ${source.padEnd(8)} ${text}`)
    .join('\n')
}
