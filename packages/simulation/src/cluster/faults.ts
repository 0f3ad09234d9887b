import { RipstopError } from '@ripstop/core'
import type { MessageFilter } from '../world/network.js'
import type { World } from '../world/world.js'
import { EngineProcess, type EngineOptions } from './engine-process.js'

/** `kill` keeps unsynced writes in the page cache, `powerLoss` does not, and `graceful` runs the closing hooks. */
export type ProcessEnd = 'kill' | 'powerLoss' | 'graceful'

/** Ends the fault that gave it. */
export type Undo = () => void

const OTHER_PARTS = ['manager', 'gateway']

/** What can go wrong around the engine. A part is a node, `manager` or `gateway`. */
export class Faults {
  /** The engine's current process. */
  process: EngineProcess
  private readonly undos = new Set<Undo>()
  private readonly crashes = new Map<string, Promise<void>>()
  private starting: Promise<void> | undefined

  constructor(
    private readonly world: World,
    private readonly options: EngineOptions,
  ) {
    this.process = new EngineProcess(world, options)
  }

  /** Every node that has had a folder, in order. */
  get nodes(): string[] {
    return [...this.world.disks.keys()]
      .filter((name) => !OTHER_PARTS.includes(name))
      .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))
  }

  isRunning(node: string): boolean {
    return this.process.isRunning && this.process.engine.isNodeRunning(node)
  }

  /** No hook runs. The manager hears of it at once, unless `isNoticed` is false: then it must wait out the lease. */
  async crashNode(node: string, { isNoticed = true } = {}): Promise<void> {
    this.note(node, isNoticed ? 'crashes' : 'crashes silently')
    await this.crash(node, isNoticed)
  }

  /** Crashes the nodes silently, and drops, tears or reorders their unsynced writes. They stay down. */
  async powerLoss(...nodes: string[]): Promise<void> {
    if (nodes.length === 0)
      throw new RipstopError('invalidArgument', "Name the nodes, or use restartProcess('powerLoss')")
    for (const node of nodes) this.note(node, 'loses power')
    const crashes = nodes.map((node) => this.crash(node, false))
    for (const node of nodes) this.world.diskOf(node).losePower()
    await Promise.all(crashes)
  }

  async startNode(node: string): Promise<void> {
    await this.crashes.get(node)
    this.note(node, 'starts')
    this.world.diskOf(node).isPowered = true
    await this.process.ask('process', (engine) => (engine.isNodeRunning(node) ? undefined : engine.startNode(node)))
  }

  async restartNode(node: string): Promise<void> {
    await this.crashNode(node)
    await this.startNode(node)
  }

  async restartManager(): Promise<void> {
    this.note('manager', 'restarts')
    this.world.scheduler.resume(this.process.ownerOf('manager'))
    await this.process.ask('process', (engine) => engine.restartManager())
  }

  /** Ends the engine's process, with every node in it. Calls in flight fail with `outcomeUnknown`. */
  async stopProcess(end: ProcessEnd = 'kill'): Promise<void> {
    const { process, world } = this
    world.note('fault', `the process ends (${end})`)
    if (end === 'graceful') await process.ask('process', (engine) => engine.stop())
    process.kill()
    this.starting = undefined
    this.crashes.clear()
    if (end === 'powerLoss') for (const disk of world.disks.values()) disk.losePower()
  }

  /** Starts the engine on the disks as they are, unless it is running. */
  startProcess(): Promise<void> {
    if (this.starting) return this.starting
    this.world.note('fault', 'the process starts')
    for (const disk of this.world.disks.values()) disk.isPowered = true
    const process = (this.process = new EngineProcess(this.world, this.options))
    this.starting = process.start().catch((error: unknown) => {
      if (this.process === process) this.starting = undefined
      process.kill()
      throw error
    })
    return this.starting
  }

  async restartProcess(end: ProcessEnd = 'kill', { downMs = 0 } = {}): Promise<void> {
    await this.stopProcess(end)
    await this.world.scheduler.sleep(downMs)
    await this.startProcess()
  }

  /** Cuts the parts off from all others, in both directions. They still hear each other. */
  isolate(...parts: string[]): Undo {
    for (const part of parts) this.check(part)
    return this.filter(`${parts.join(', ')} isolated`, (from, to) =>
      parts.includes(from) === parts.includes(to) ? undefined : 'drop',
    )
  }

  /** Loses every message from the first parts to the second, and none in the other direction. */
  cut(from: string | string[], to: string | string[]): Undo {
    const [senders, receivers] = [[from].flat(), [to].flat()]
    for (const part of [...senders, ...receivers]) this.check(part)
    return this.filter(`cut from ${senders.join(', ')} to ${receivers.join(', ')}`, (sender, receiver) =>
      sender !== receiver && senders.includes(sender) && receivers.includes(receiver) ? 'drop' : undefined,
    )
  }

  /** Drops or delays the messages that `filter` picks. */
  filter(description: string, filter: MessageFilter): Undo {
    const { filters } = this.world.network
    filters.add(filter)
    return this.lasting(description, () => filters.delete(filter))
  }

  /** The parts run no timer and get no message, as in a long garbage collection. Their clocks go on. */
  pause(...parts: string[]): Undo {
    const { scheduler } = this.world
    const owners = parts.map((part) => this.process.ownerOf(this.check(part)))
    for (const owner of owners) scheduler.pause(owner)
    return this.lasting(`${parts.join(', ')} paused`, () => owners.forEach((owner) => scheduler.resume(owner)))
  }

  slowDisk(node: string, delayMs: number): Undo {
    const disk = this.world.diskOf(this.check(node))
    disk.delayMs = delayMs
    return this.lasting(`${node} syncs ${Math.round(delayMs)} ms slower`, () => (disk.delayMs = 0))
  }

  fillDisk(node: string): Undo {
    const disk = this.world.diskOf(this.check(node))
    disk.isFull = true
    return this.lasting(`${node} has a full disk`, () => (disk.isFull = false))
  }

  failNextSync(node: string): Undo {
    const disk = this.world.diskOf(this.check(node))
    disk.willFailSync = true
    return this.lasting(`${node} will fail its next sync`, () => (disk.willFailSync = false))
  }

  /** The disk is down to its reserve, and still takes writes. */
  lowDisk(node: string): Undo {
    this.world.lowOnDisk.add(this.check(node))
    return this.lasting(`${node} is low on disk`, () => this.world.lowOnDisk.delete(node))
  }

  lowMemory(node: string): Undo {
    this.world.lowOnMemory.add(this.check(node))
    return this.lasting(`${node} is low on memory`, () => this.world.lowOnMemory.delete(node))
  }

  /** Deletes the folder of a node that is down. */
  eraseDisk(node: string): void {
    this.note(node, 'loses its folder')
    this.world.diskOf(node).erase()
  }

  /** Flips one bit in a file of a node. The seed picks what is not given. */
  rotDisk(node: string, where: { path?: string; position?: number } = {}): void {
    const { dice } = this.world
    const disk = this.world.diskOf(this.check(node))
    const files = disk.files().filter(({ path, usedSize }) => usedSize > 0 && path === (where.path ?? path))
    if (files.length === 0) throw new RipstopError('notFound', `${node} has no data in ${where.path ?? 'any file'}`)
    const { path, usedSize } = dice.pick(files)
    // The end of a log is where rot is hardest to tell from a torn write.
    const position = where.position ?? usedSize - 1 - dice.below(dice.chance(0.3) ? Math.min(usedSize, 100) : usedSize)
    this.note(node, `has a flipped bit in ${path}, at byte ${position} of ${usedSize}`)
    disk.flipBit(path, position)
  }

  /** Sets the wall clock ahead, or back. Timers and leases are not affected. */
  shiftClock(byMs: number): void {
    this.world.note('fault', `the wall clock jumps by ${byMs} ms`)
    this.world.clockShiftMs += byMs
  }

  /** Ends every lasting fault, calms the network, and starts whatever is down. */
  async heal(): Promise<void> {
    for (const undo of this.undos) undo()
    this.world.network.weather = {}
    await this.startProcess()
    for (const node of this.nodes) this.world.diskOf(node).isPowered = true
    const { nodes } = await this.process.ask('manager', (engine) => engine.api.status())
    for (const { name } of nodes) this.world.diskOf(name)
    await Promise.all(nodes.filter(({ name }) => !this.isRunning(name)).map(({ name }) => this.startNode(name)))
  }

  private crash(node: string, isNoticed: boolean): Promise<void> {
    const { process } = this
    // Called here and not as a task, so that the node is gone before anything else happens to it.
    const settled = process.engine.crashNode(node, isNoticed)
    this.world.scheduler.resume(process.ownerOf(node))
    const crash = process
      .ask('process', () => settled)
      .catch((error: unknown) => {
        if (process.isRunning) throw error
      })
    this.crashes.set(node, crash)
    return crash
  }

  private lasting(description: string, end: () => unknown): Undo {
    this.world.note('fault', description)
    const undo = (): void => {
      if (!this.undos.delete(undo)) return
      this.world.note('fault', `over: ${description}`)
      end()
    }
    this.undos.add(undo)
    return undo
  }

  private note(part: string, text: string): void {
    this.world.note('fault', `${this.check(part)} ${text}`)
  }

  private check(part: string): string {
    if (OTHER_PARTS.includes(part) || this.world.disks.has(part)) return part
    const parts = [...this.nodes, ...OTHER_PARTS].join(', ')
    throw new RipstopError('notFound', `The cluster has no part named ${JSON.stringify(part)}, only ${parts}`)
  }
}
