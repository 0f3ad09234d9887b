import type { AuditEntry } from '@ripstop/control/types'
import { suggestName } from '@ripstop/core'
import type { Command } from 'commander'
import { formatTime } from '../../terminal/format.js'
import { note, printTable } from '../../terminal/output.js'
import { join, paint, state } from '../../terminal/text.js'
import { clusterCommand, connected, report } from './command.js'
import type { Connection } from './connection.js'
import { limitOption } from './paging.js'

const ENTRIES_FOR_SUGGESTION = 500

export function addAuditCommand(program: Command): void {
  clusterCommand(program, 'audit', 'show who changed what', ['audit', 'audit --action deploy', 'audit --search node-2'])
    .option('--action <name>', 'only this action, such as deploy')
    .option('--search <text>', 'only entries with this text')
    .addOption(limitOption('how many of the latest to show'))
    .action(connected(audit))
}

async function audit(cluster: Connection, options: { action?: string; search?: string; limit: number }): Promise<void> {
  const { action, search, limit } = options
  const entries = (await cluster.api.audit.query({ action, search, limit })).items.reverse()
  if (entries.length === 0 && action !== undefined) await suggestAction(cluster, action)
  report(cluster, entries, () => {
    if (entries.length === 0) return note('Nothing matches.')
    printTable(
      ['TIME', 'WHO', 'FROM', 'ACTION', 'WHAT', 'OUTCOME'],
      entries.map((entry) => [
        formatTime(entry.at),
        join([entry.tokenId, entry.tokenLabel && paint('dim', `(${entry.tokenLabel})`)]),
        join([entry.address, entry.via === 'signIn' ? 'browser' : '']),
        entry.action,
        describeTarget(entry),
        join([state(entry.outcome), entry.error?.split('\n')[0]], ': '),
      ]),
    )
  })
}

async function suggestAction(cluster: Connection, action: string): Promise<void> {
  const recent = (await cluster.api.audit.query({ limit: ENTRIES_FOR_SUGGESTION })).items.map((entry) => entry.action)
  const suggestion = recent.includes(action) ? undefined : suggestName(action, [...new Set(recent)])
  if (suggestion) note(`Did you mean --action ${suggestion}?`)
}

/** An operation's own description says most; a call is known by its method. */
function describeTarget({ target, detail }: AuditEntry): string {
  const fields = JSON.parse(detail) as { operation?: { description: string } } & Record<string, unknown>
  const parts = [fields.target, fields.type, fields.id, fields.method, fields.policy, fields.scope]
  const named = parts.filter((part) => typeof part === 'string' && part !== target) as string[]
  return fields.operation?.description ?? [target, ...named].join(' ').trim()
}
