import type { DeadLetter, Page, PageInput } from '@ripstop/core'
import { describeActor } from '../services/dead-letters.js'
import type { DurableMessage } from '../services/inbox.js'
import type { ReplicaHost } from '../services/replica-host.js'
import { SystemTable } from '../state/store.js'
import { pageRows } from './paging.js'
import { withoutSecrets } from './secrets.js'
import { IN_A_LIST, viewValue } from './value-view.js'

export function listDeadLetters(host: ReplicaHost, page: PageInput): Page<DeadLetter> {
  const { store, partition, service } = host
  return pageRows(store.rows(SystemTable.deadLetters), [{}], page, (id, text) => {
    const { kind, actor, name, args, attempts } = JSON.parse(text) as DurableMessage
    const target = host.redact(describeActor(service, actor))
    const at = attempts.at(-1)?.at ?? 0
    return {
      id,
      partition: partition.id,
      kind,
      target,
      name: host.redact(name),
      data: viewValue(withoutSecrets(args, host), IN_A_LIST),
      at,
      attempts,
    }
  })
}
