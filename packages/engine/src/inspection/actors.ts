import {
  decodePart,
  encodeValue,
  endOfPrefix,
  type ActorListing,
  type ActorView,
  type Page,
  type PageInput,
} from '@ripstop/core'
import { Activation, EXISTENCE, REMINDER, STATE } from '../actors/activation.js'
import { listingOf } from '../actors/activity.js'
import type { ActorExecutor } from '../actors/actor-executor.js'
import { parseReminder } from '../actors/reminders.js'
import { decodeArguments } from '../routing/identity.js'
import { pageSize } from '../routing/page-across.js'
import { intersect } from '../state/key-ranges.js'
import { SystemTable } from '../state/store.js'
import { textPartRange } from './collections.js'
import { fromRowId, toRowId } from './paging.js'
import { withoutSecrets } from './secrets.js'
import { IN_A_LIST, viewValue } from './value-view.js'

const SHOWN_SLOTS = 500

/** Active or not, in the order of their ids. */
export function listActors(
  { primary, activations }: ActorExecutor,
  page: PageInput & { prefix?: string },
): Page<ActorListing> {
  const rows = primary.host.store.rows(SystemTable.actors)
  const range = page.prefix ? textPartRange(page.prefix) : {}
  const limit = pageSize(page)
  const items: ActorListing[] = []
  let last = page.cursor === undefined ? undefined : fromRowId(page.cursor)
  for (;;) {
    // One search for each actor skips its state, however many keys that has.
    const [row] = rows.scan(intersect(range, { from: last && endOfPrefix(last) }))
    if (!row) return { items }
    if (items.length === limit) return { items, nextCursor: toRowId(last as string) }
    last = row[0].slice(0, decodePart(row[0], 0)[1])
    items.push(listingOf(last, activations.get(last)?.isActive ?? false))
  }
}

/** Shows what is committed. */
export function viewActor({ primary, activations, activity }: ActorExecutor, key: string): ActorView {
  const { host } = primary
  const live = activations.get(key)
  const stored = new Activation(key, host.store)
  const slots = (kind: typeof STATE | typeof REMINDER): [name: string, text: string][] =>
    [...stored.slots(kind)]
      .slice(0, SHOWN_SLOTS)
      .map((slot) => [host.redact(slot.slice(1)), stored.read(slot) as string])
  const state = slots(STATE).map(([name, text]) => ({
    key: name,
    value: viewValue(withoutSecrets(text, host), IN_A_LIST),
  }))
  return {
    partition: host.partition.id,
    node: host.node,
    exists: live?.isActive === true || state.length > 0 || stored.read(EXISTENCE) !== undefined,
    isActive: live?.isActive ?? false,
    state,
    reminders: slots(REMINDER).map(([name, text]) => {
      const { dueAt, periodMs, args } = parseReminder(text)
      return {
        name,
        dueAt,
        periodMs,
        payload: viewValue(encodeValue(decodeArguments(withoutSecrets(args, host))[0]), IN_A_LIST),
      }
    }),
    timers: Array.from(live?.timers?.keys() ?? [], (name) => host.redact(name)),
    turns: activity.watch(key),
  }
}
