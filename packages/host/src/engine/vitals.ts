export const PULSE_MS = 250

const PULSE = 0
const RELEASE = 1
const NO_RELEASE = -1

/** Memory that the engine writes and its supervisor can read even while the engine's thread is stuck or dead. */
export class Vitals {
  private readonly cells: Float64Array

  static create(): Vitals {
    const vitals = new Vitals(new SharedArrayBuffer(2 * Float64Array.BYTES_PER_ELEMENT))
    vitals.enter(NO_RELEASE)
    return vitals
  }

  constructor(readonly buffer: SharedArrayBuffer) {
    this.cells = new Float64Array(buffer)
  }

  readonly beat = (): void => {
    this.cells[PULSE]!++
  }

  readonly enter = (release: number): void => {
    this.cells[RELEASE] = release
  }

  get pulse(): number {
    return this.cells[PULSE]!
  }

  /** The release whose code was entered last. */
  get release(): number | undefined {
    const release = this.cells[RELEASE]
    return release === NO_RELEASE ? undefined : release
  }
}
