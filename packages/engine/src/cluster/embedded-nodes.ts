import { hasCode, messageOf, type Settings } from '@ripstop/core'
import type { Environment } from '../environment.js'
import { Conditions } from '../faults/conditions.js'
import { Fence } from '../fence.js'
import type { NodeHost } from '../manager/context.js'
import { Node } from '../node/node.js'
import { QuorumBackend } from '../replication/quorum-backend.js'

export const GATEWAY = 'gateway'

interface Life {
  incarnation: number
  fence: Fence
  node: Node
}

export interface NodesOptions {
  environmentOf(name: string): Environment
  /** Higher than any before it, in any process. */
  nextIncarnation(): number
  onDeath(name: string, incarnation: number, reason: string): void
}

/** Starts and stops the nodes of an embedded cluster, each behind a fence of its own. */
export class EmbeddedNodes implements NodeHost {
  readonly conditions = new Conditions(GATEWAY)
  private readonly lives = new Map<string, Life>()
  /** A node's next life must not touch its files before the last one's operations have ended. */
  private readonly settling = new Map<string, Promise<unknown>>()

  constructor(
    private readonly settings: Settings,
    private readonly options: NodesOptions,
  ) {}

  fenceOf(part: string): Fence {
    return new Fence(this.conditions.apply(this.options.environmentOf(part), part))
  }

  isNodeRunning(name: string): boolean {
    return this.lives.has(name)
  }

  async startNode(name: string): Promise<void> {
    ;(await this.recover(name))?.start()
  }

  /** Gives the node, ready to start, unless it is running already or could not read its files. */
  async recover(name: string): Promise<Node | undefined> {
    if (this.lives.has(name)) return undefined
    const { settings } = this
    const fence = this.fenceOf(name)
    const { environment } = fence
    const incarnation = this.options.nextIncarnation()
    const fail = (error: unknown): void => {
      if (!fence.isClosed) void this.crash(name, `its disk failed: ${messageOf(error)}`)
    }
    const node = new Node(environment, settings, {
      name,
      incarnation,
      createLogs: (options) => new QuorumBackend(environment, settings, options, 'disk'),
      onFailure: fail,
    })
    this.lives.set(name, { incarnation, fence, node })
    try {
      await this.settling.get(name)
      await Promise.race([node.recover(), fence.closed])
    } catch (error) {
      fail(error)
      if (hasCode(error, 'unsupportedFormat')) throw error
    }
    return fence.isClosed ? undefined : node
  }

  stopNode(name: string): Promise<void> {
    return this.crash(name, 'it was stopped')
  }

  async eraseNode(name: string): Promise<void> {
    await this.lives.get(name)?.node.stop()
    await this.crash(name, 'it was removed')
    const { disk } = this.options.environmentOf(name)
    for (const entry of await disk.list('.')) await disk.remove(entry)
  }

  /** Takes effect at once. Without a `reason`, the manager is not told. */
  async crash(name: string, reason?: string): Promise<void> {
    const life = this.lives.get(name)
    if (life) {
      this.lives.delete(name)
      this.settling.set(name, Promise.all([this.settling.get(name), life.fence.close()]))
      life.node.abort()
      if (reason !== undefined) this.options.onDeath(name, life.incarnation, reason)
    }
    await this.settling.get(name)
  }

  async stopAll(drainedMs?: number): Promise<void> {
    await Promise.all(
      [...this.lives.values()].map(({ node, fence }) => Promise.race([node.stop(drainedMs), fence.closed])),
    )
  }

  async crashAll(): Promise<void> {
    await Promise.all([...this.lives.keys()].map((name) => this.crash(name)))
  }
}
