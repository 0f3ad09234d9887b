import type { Clock } from '../clock.js'

/** Small enough that the other side can start on one batch while the next is being made. */
const BATCH_LENGTH = 16_384
const FRAME_OVERHEAD = 64

/** Gathers the frames of one turn of the event loop into one message. */
export class FrameBatcher<Frame> {
  private frames: Frame[] = []
  private length = 0
  private isScheduled = false

  constructor(
    private readonly clock: Clock,
    private readonly send: (message: string) => void,
  ) {}

  /** `length` is that of the frame's payload. */
  add(frame: Frame, length = 0): void {
    this.frames.push(frame)
    this.length += length + FRAME_OVERHEAD
    if (this.length >= BATCH_LENGTH) return this.flush()
    if (this.isScheduled) return
    this.isScheduled = true
    this.clock.defer(() => {
      this.isScheduled = false
      this.flush()
    })
  }

  flush(): void {
    if (this.frames.length === 0) return
    const message = JSON.stringify(this.frames)
    this.frames = []
    this.length = 0
    this.send(message)
  }
}
