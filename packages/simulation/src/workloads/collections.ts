import { isDeepStrictEqual } from 'node:util'
import {
  defineStatefulService,
  type ConcurrentQueue,
  type Dictionary,
  type Queue,
  type StatefulContext,
  type Transaction,
} from '@ripstop/sdk'
import { asOf, checkApplied, countEach, describeCall, type Call } from '../checkers/history.js'
import { Violation } from '../checkers/violation.js'
import { CollectionModel, EXPECTED, type Contents, type Operation } from './collection-model.js'
import { end, names, pickEnding, type Ending, type Stage, type Workload } from './workload.js'

interface JournalEntry {
  callId: number
  results: unknown[]
}

interface Snapshot extends Contents {
  journalLength: number
}

interface Opened {
  dictionary: Dictionary<string, number>
  queue: Queue<number>
  concurrentQueue: ConcurrentQueue<number>
  journal: Queue<JournalEntry>
}

const KEYS = names('k', 5)

async function open({ state }: StatefulContext): Promise<Opened> {
  return {
    dictionary: await state.dictionary('dictionary'),
    queue: await state.queue('queue'),
    concurrentQueue: await state.concurrentQueue('concurrentQueue'),
    journal: await state.queue('journal'),
  }
}

function perform(opened: Opened, tx: Transaction, operation: Operation): Promise<unknown> {
  const { dictionary } = opened
  if (operation.method === 'enqueue') return opened[operation.on].enqueue(tx, operation.value)
  if (operation.on === 'concurrentQueue') return opened.concurrentQueue.dequeue(tx, { timeoutMs: 5 })
  if (operation.on === 'queue') return opened.queue[operation.method](tx)
  if (!('value' in operation)) return dictionary[operation.method](tx, operation.key)
  const { method, key, value } = operation
  if (method === 'addOrUpdate') return dictionary.addOrUpdate(tx, key, value, (_, current) => current + value)
  return method === 'tryUpdate' ? dictionary.tryUpdate(tx, key, value, EXPECTED) : dictionary[method](tx, key, value)
}

async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = []
  for await (const item of items) all.push(item)
  return all
}

function expectSame(actual: unknown, expected: unknown, what: string): void {
  if (isDeepStrictEqual(actual, expected)) return
  throw new Violation(
    'differs from the model',
    `${what} gave ${JSON.stringify(actual)} instead of ${JSON.stringify(expected)}`,
  )
}

/**
 * Random transactions over a dictionary and both queues. Each ends by entering itself in a journal while it still
 * holds its locks, so the journal is the order in which a simple model must give the same results.
 */
export function collections(stage: Stage): Workload {
  const { cluster, dice, history } = stage
  const transactions = new Map<number, { call: Call<unknown[]>; operations: Operation[] }>()
  const snapshots: Call<Snapshot>[] = []
  let nextItem = 0

  const Collections = defineStatefulService({
    name: 'Collections',
    replicas: stage.replicas,
    methods: {
      async perform(ctx, callId: number, operations: Operation[], ending: Ending) {
        const opened = await open(ctx)
        return ctx.state.transact(async (tx) => {
          const results: unknown[] = []
          for (const operation of operations) results.push(await perform(opened, tx, operation))
          await end(ctx, ending)
          await opened.journal.enqueue(tx, { callId, results })
          return results
        })
      },
      async snapshot(ctx, ending: Ending): Promise<Snapshot> {
        const { dictionary, queue, journal } = await open(ctx)
        return ctx.state.transact(async (tx) => {
          const journalLength = await journal.count(tx)
          await end(ctx, ending)
          return {
            journalLength,
            dictionary: await collect(dictionary.entries(tx)),
            queue: await collect(queue.values(tx)),
          }
        })
      },
      /** Empties the concurrent queue to see its items, and then puts them back by aborting. */
      async rest(ctx) {
        const { journal, concurrentQueue } = await open(ctx)
        const tx = ctx.state.begin()
        try {
          const items: unknown[] = []
          for (let left = await concurrentQueue.count(); left > 0; left--) items.push(await concurrentQueue.dequeue(tx))
          return { journal: await collect(journal.values(tx)), items }
        } finally {
          tx.abort()
        }
      },
    },
  })

  function pickOperation(): Operation {
    const key = dice.pick(KEYS)
    return dice.pick<() => Operation>([
      () => ({ on: 'dictionary', method: dice.pick(['get', 'has', 'delete'] as const), key }),
      () => ({
        on: 'dictionary',
        method: dice.pick(['set', 'tryAdd', 'getOrAdd', 'addOrUpdate', 'tryUpdate'] as const),
        key,
        value: dice.below(3),
      }),
      () => ({ on: dice.pick(['queue', 'concurrentQueue'] as const), method: 'enqueue', value: nextItem++ }),
      () =>
        dice.pick<Operation>([
          { on: 'queue', method: 'dequeue' },
          { on: 'queue', method: 'peek' },
          { on: 'concurrentQueue', method: 'dequeue' },
        ]),
    ])()
  }

  return {
    services: [Collections],
    step() {
      const proxy = cluster.service(Collections, undefined, stage.callOptions())
      if (dice.chance(0.15)) {
        const call = history.begin<Snapshot>('Collections scans')
        snapshots.push(call)
        return history.complete(call, () => proxy.snapshot(pickEnding(stage)))
      }
      const operations = Array.from({ length: 1 + dice.below(4) }, pickOperation)
      const call = history.begin<unknown[]>(
        `Collections ${operations.map((operation) => Object.values(operation).join(' ')).join('; ')}`,
      )
      transactions.set(call.id, { call, operations })
      return history.complete(call, () => proxy.perform(call.id, operations, pickEnding(stage)))
    },
    async audit({ app, cut }) {
      const proxy = cluster.service(Collections, undefined, { app })
      const { journalLength, ...contents } = await proxy.snapshot({})
      const { journal, items } = await proxy.rest()
      const timesOf = countEach(journal.map(({ callId }) => callId))
      for (const { call } of transactions.values()) checkApplied(asOf(call, cut), timesOf(call.id), 'the journal')

      const model = new CollectionModel()
      const contentsAfter = [model.contents]
      const ordered = journal.map(({ callId, results }) => {
        const { call, operations } = transactions.get(callId)!
        const expected = operations.map((operation, at) => model.apply(operation, results[at]))
        expectSame(results, expected, describeCall(call))
        expectSame(call.result ?? expected, expected, `the reply to ${describeCall(call)}`)
        contentsAfter.push(model.contents)
        return call
      })
      let lastToStart = ordered[0]
      for (const call of ordered) {
        if (lastToStart && call.end < lastToStart.start) {
          throw new Violation(
            'not serializable',
            `${describeCall(call)} is in the journal after the later ${describeCall(lastToStart)}`,
          )
        }
        if (!lastToStart || call.start > lastToStart.start) lastToStart = call
      }
      for (const call of snapshots.map((snapshot) => asOf(snapshot, cut))) {
        if (!call.result) continue
        const { journalLength: seenLength, ...seen } = call.result
        expectSame(seen, contentsAfter[seenLength], describeCall(call))
        const missed = ordered[seenLength]
        if (missed && missed.end < call.start)
          throw new Violation('stale read', `${describeCall(call)} missed ${describeCall(missed)}`)
      }
      expectSame(contents, contentsAfter[journalLength], 'the last scan')
      expectSame(
        (items as number[]).toSorted((a, b) => a - b),
        [...model.concurrentQueue].sort((a, b) => a - b),
        'the concurrent queue',
      )
    },
  }
}
