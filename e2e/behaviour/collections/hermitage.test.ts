import { expect, test } from 'vitest'
import { collect, inCall } from './lab.js'

// The schedules of Martin Kleppmann's Hermitage suite. `A r x` reads, `A w x 1` writes, `A w x +` writes one more than
// A last read there, and `A s` scans. A step that blocks holds up only its own transaction.
const ZEROS = { x: 0, y: 0 }
const both = ({ committed }) => committed.has('A') && committed.has('B')
const ANOMALIES = {
  'G0 dirty write': {
    steps: 'A w x 1, B w x 2, B w y 2, A w y 1, A commit, B commit',
    isBad: ({ final }) => final.x !== final.y,
  },
  'G1a aborted read': { steps: 'A w x 1, B r x, A abort, B commit', isBad: ({ saw }) => saw.B[0] === 1 },
  'G1b intermediate read': {
    steps: 'A w x 1, B r x, A w x 2, A commit, B commit',
    isBad: ({ saw }) => saw.B[0] === 1,
  },
  'G1c circular flow': {
    steps: 'A w x 1, B w y 2, A r y, B r x, A commit, B commit',
    isBad: ({ saw }) => saw.A[0] === 2 && saw.B[0] === 1,
  },
  // C's first read dates its snapshot, before B's commit can make the two kinds of read differ.
  'OTV vanishing transaction': {
    steps: 'A w x 1, A w y 1, A commit, C r z, B w x 2, C r x, C r y, B w y 2, B commit, C commit',
    isBad: ({ saw }) => saw.C[1] === 2 && saw.C[2] === 1,
  },
  'PMP phantom': {
    initial: { x: 0 },
    steps: 'A r y, B w y 5, B commit, A r y, A commit',
    isBad: ({ saw }) => saw.A[0] !== saw.A[1],
  },
  'P4 lost update': {
    steps: 'A r x, B r x, A w x +, A commit, B w x +, B commit',
    isBad: (run) => both(run) && run.final.x === 1,
  },
  'G-single read skew': {
    steps: 'A r x, B w x 1, B w y 1, B commit, A r y, A commit',
    isBad: ({ saw }) => saw.A[0] === 0 && saw.A[1] === 1,
  },
  'G2-item write skew': {
    steps: 'A r x, A r y, B r x, B r y, A w x 1, B w y 1, A commit, B commit',
    isBad: both,
  },
  'G2 predicate skew': {
    initial: {},
    steps: 'A s, B s, A w x 1, B w y 1, A commit, B commit',
    isBad: both,
  },
}

// The table in docs/collections.md. Whether each anomaly can happen when reads are keyed, scanned, or a mix.
const OCCURS = {
  'G0 dirty write': [false, false, false],
  'G1a aborted read': [false, false, false],
  'G1b intermediate read': [false, false, false],
  'G1c circular flow': [false, false, false],
  'OTV vanishing transaction': [false, false, true],
  'PMP phantom': [false, false, true],
  'P4 lost update': [false, true, true],
  'G-single read skew': [false, false, true],
  'G2-item write skew': [false, true, true],
  'G2 predicate skew': [true, true, true],
}

/** `isScan` says whether a transaction's nth read is a scan. */
async function play(ctx, items, { steps, initial = ZEROS }, isScan, lock = 'shared') {
  await items.clear()
  await ctx.state.transact((tx) => Promise.all(Object.entries(initial).map((entry) => items.set(tx, ...entry))))
  const scanAll = async (tx) => Object.fromEntries(await collect(items.entries(tx)))
  const run = { saw: { A: [], B: [], C: [] }, committed: new Set(), errors: [] }
  const players = new Map()
  for (const step of steps.split(', ')) {
    const [name, action, key, value] = step.split(' ')
    const saw = run.saw[name]
    if (!players.has(name)) players.set(name, { tx: ctx.state.begin(), last: Promise.resolve() })
    const player = players.get(name)
    const { tx } = player
    const actions = {
      r: async () => saw.push(isScan(saw.length) ? (await scanAll(tx))[key] : await items.get(tx, key, { lock })),
      s: () => scanAll(tx),
      w: () => items.set(tx, key, value === '+' ? saw.at(-1) + 1 : Number(value)),
      commit: () => tx.commit().then(() => run.committed.add(name)),
      abort: () => tx.abort(),
    }
    player.last = player.last.then(actions[action]).catch(({ code }) => run.errors.push(code))
    await ctx.sleep(50)
  }
  await Promise.all([...players.values()].map(({ last }) => last))
  return { ...run, final: await ctx.state.transact(scanAll) }
}

const keyed = () => false
const scanned = () => true
const MIXES = [(nth) => nth % 2 === 0, (nth) => nth % 2 === 1]

test.each(Object.keys(ANOMALIES))('%s happens only where the manual says that it can', (name) =>
  inCall(async (ctx, { items }) => {
    const anomaly = ANOMALIES[name]
    const occurs = async (isScan) => {
      const run = await play(ctx, items, anomaly, isScan)
      // A schedule in which everything failed would show no anomaly either.
      expect(run.committed.size).toBeGreaterThan(0)
      expect(run.errors).not.toContain('lockTimeout')
      return anomaly.isBad(run)
    }
    const isMixedBad = (await occurs(MIXES[0])) || (await occurs(MIXES[1]))
    expect([await occurs(keyed), await occurs(scanned), isMixedBad]).toEqual(OCCURS[name])
  }),
)

test('shared locks stop a lost update with a deadlock, and update locks with a wait', () =>
  inCall(async (ctx, { items }) => {
    const shared = await play(ctx, items, ANOMALIES['P4 lost update'], keyed)
    expect(shared).toMatchObject({ errors: ['deadlock', 'transactionFaulted'], final: { x: 1 } })
    const update = await play(ctx, items, ANOMALIES['P4 lost update'], keyed, 'update')
    expect(update).toMatchObject({ errors: [], final: { x: 2 } })
  }))

test('a write that relies on a scan acts on a value that has changed since', () =>
  inCall(async (ctx, { items }) => {
    const run = await play(ctx, items, { steps: 'A r x, B w x 1, B commit, A w x 9, A commit' }, scanned)
    expect(run).toMatchObject({ saw: { A: [0] }, errors: [], final: { x: 9 } })
  }))

test('a guard key that every writer takes before it scans prevents predicate skew', () =>
  inCall(async (ctx, { items }) => {
    const guards = await ctx.state.dictionary('guards')
    const insertIfEmpty = (key) =>
      ctx.state.transact(async (tx) => {
        await guards.get(tx, 'items', { lock: 'update' })
        if ((await items.count(tx)) === 0) await items.set(tx, key, 1)
      })
    await Promise.all([insertIfEmpty('x'), insertIfEmpty('y')])
    expect(await ctx.state.transact((tx) => items.count(tx))).toBe(1)
  }))
