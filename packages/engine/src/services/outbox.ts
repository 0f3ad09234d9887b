import { randomId, sleep } from '@ripstop/core'
import { withoutApp } from '../membership/records.js'
import { justAfter, prefixRange } from '../state/key-ranges.js'
import { Op, SystemTable } from '../state/store.js'
import type { Batch } from '../state/writer.js'
import type { DurableMessage } from './inbox.js'
import type { Primary } from './primary.js'

const TRANSFER_MESSAGES = 1_000
const TRANSFER_BYTES = 2 ** 20
const RETRY_MS = 1_000
const SOURCE = 'System.Messages'

/**
 * Messages that have committed with their sender's changes. They move, in order, to the inbox of their target's
 * partition. A row's key is that partition, without the app's name, and then the message's place in this log.
 */
export class Outbox {
  private readonly pumping = new Set<string>()
  /** The last row that each target has taken. Its deletion may not have committed yet. */
  private readonly delivered = new Map<string, string>()
  private readonly awaited = new Map<string, Batch>()

  constructor(private readonly primary: Primary) {}

  add(
    batch: Batch,
    partition: string,
    { actor, name, args, sender }: Pick<DurableMessage, 'actor' | 'name' | 'args'> & { sender: string },
  ): void {
    const { host, writer } = this.primary
    const target = withoutApp(partition)
    const durable: DurableMessage = {
      actor,
      name,
      args,
      sender,
      id: `m${randomId(host.random, 16)}`,
      kind: 'send',
      attempts: [],
      attempt: 0,
    }
    batch.put(SystemTable.outbox, `${target} ${writer.nextOrder()}`, JSON.stringify(durable))
    if (this.awaited.get(target) === batch) return
    this.awaited.set(target, batch)
    batch.after((isCommitted) => isCommitted && void this.pump(target))
  }

  start(): void {
    const rows = this.primary.host.store.rows(SystemTable.outbox)
    for (let key = rows.first()?.[0]; key !== undefined;) {
      const target = key.slice(0, key.indexOf(' '))
      void this.pump(target)
      key = rows.first(`${target}!`)?.[0]
    }
  }

  private async pump(target: string): Promise<void> {
    if (this.pumping.has(target)) return
    this.pumping.add(target)
    const { primary } = this
    const { host } = primary
    const property = `Messages to ${target}`
    for (let rows = this.nextRows(target); rows.length > 0 && primary.isServing; rows = this.nextRows(target)) {
      const messages = rows.map(([key, text]): [string, string] => [key.slice(target.length + 1), text])
      try {
        await host.router.requests.askPrimary(`${host.app}/${target}`, 'transfer', {
          sender: withoutApp(host.partition.id),
          messages,
        })
      } catch {
        const description = `${host.app}/${target} is not taking messages. They are kept, and go when it is ready`
        if (primary.isServing)
          host.health.set({ source: SOURCE, property, state: 'warning', description, removeWhenExpired: true }, 15_000)
        await sleep(host.clock, RETRY_MS)
        continue
      }
      const [last] = rows.at(-1) as [string, string]
      this.delivered.set(target, last)
      if (primary.isWritable)
        primary.writer.begin().add(Op.deleteRange, SystemTable.outbox, `${target} `, justAfter(last))
    }
    this.pumping.delete(target)
  }

  private nextRows(target: string): [string, string][] {
    const range = prefixRange(`${target} `)
    const after = this.delivered.get(target)
    const rows: [string, string][] = []
    let bytes = 0
    const outbox = this.primary.host.store.rows(SystemTable.outbox)
    for (const row of outbox.scan(after === undefined ? range : { ...range, from: justAfter(after) })) {
      bytes += row[1].length
      if (rows.push(row) === TRANSFER_MESSAGES || bytes >= TRANSFER_BYTES) break
    }
    return rows
  }
}
