import { getHeapStatistics } from 'node:v8'

export const PULSE_MS = 250

const PULSE = 0
const RELEASE = 1
const MEMORY = 2
const NO_RELEASE = -1

/** Memory that the engine writes and its supervisor can read even while the engine's thread is stuck or dead. */
export class Vitals {
  private readonly cells: Float64Array

  static create(): Vitals {
    const vitals = new Vitals(new SharedArrayBuffer(3 * Float64Array.BYTES_PER_ELEMENT))
    vitals.enter(NO_RELEASE)
    return vitals
  }

  constructor(readonly buffer: SharedArrayBuffer) {
    this.cells = new Float64Array(buffer)
  }

  readonly beat = (): void => {
    const { total_physical_size, external_memory } = getHeapStatistics()
    this.cells[MEMORY] = total_physical_size + external_memory
    this.cells[PULSE]!++
  }

  readonly enter = (release: number): void => {
    this.cells[RELEASE] = release
  }

  get pulse(): number {
    return this.cells[PULSE]!
  }

  /** What the engine's heap and buffers took at its last pulse. */
  get memoryBytes(): number {
    return this.cells[MEMORY]!
  }

  /** The release whose code was entered last. */
  get release(): number | undefined {
    const release = this.cells[RELEASE]
    return release === NO_RELEASE ? undefined : release
  }
}
