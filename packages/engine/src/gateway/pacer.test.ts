import { DEFAULT_SETTINGS } from '@ripstop/core'
import { expect, test } from 'vitest'
import { Pacer } from './pacer.js'

function setUp() {
  const world = { now: 0, deferred: [], started: [], running: [], outcomes: [] }
  const call = ({ id, costMs }, end) => void (world.started.push(id), world.running.push(end), (world.now += costMs))
  const clock = { monotonic: () => world.now, defer: (run) => world.deferred.push(run) }
  const pacer = new Pacer({ call, settings: DEFAULT_SETTINGS }, clock)
  const offer = (id, costMs, timeoutMs) =>
    pacer.call({ id, costMs, timeoutMs }, (outcome) => world.outcomes.push(outcome))
  const turn = async () => {
    for (const run of world.deferred.splice(0)) run()
    await new Promise(setImmediate)
  }
  return { world, pacer, offer, turn }
}

test('at twice the load that can be served, half is refused, and the rest starts in order with no idle time', async () => {
  const { world, pacer, offer, turn } = setUp()
  const admitted = []
  let offered = 0
  while (world.now < 20_000) {
    for (const due = 2 * world.now + 1; offered < due; offered++) {
      if (pacer.checkBacklog()) continue
      admitted.push(offered)
      offer(offered, 1)
    }
    const before = world.now
    await turn()
    expect(world.now - before).toBeLessThanOrEqual(3)
    expect(admitted.length - world.started.length).toBeLessThan(2_100)
  }
  expect(world.started).toEqual(admitted.slice(0, world.started.length))
  expect(world.started.length).toBeGreaterThan(19_990)
  expect(admitted.length / offered).toBeCloseTo(0.5, 1)
})

test('a few callers behind one very slow call are not refused', async () => {
  const { world, pacer, offer, turn } = setUp()
  for (let id = 0; id < 100; id++) offer(id, id === 1 ? 5_000 : 0)
  expect(pacer.checkBacklog()).toBeUndefined()
  await turn()
  expect(world.started).toHaveLength(100)
})

test('a call that passes its deadline while it waits never starts', async () => {
  const { world, offer, turn } = setUp()
  offer('first', 5)
  offer('slow', 500)
  offer('late', 0, 400)
  offer('in time', 0, 600)
  await turn()
  await turn()
  expect(world.started).toEqual(['first', 'slow', 'in time'])
  expect(world.outcomes).toMatchObject([{ isOk: false, error: { message: expect.stringContaining('did not run') } }])
})

test('an endless stream of connections does not keep calls from starting', async () => {
  const { world, pacer, offer, turn } = setUp()
  offer('first', 5)
  offer('second', 0)
  for (let turns = 0; turns < 10; turns++, world.now += 0.5) {
    pacer.noteConnection()
    await turn()
  }
  expect(world.started).toEqual(['first', 'second'])
})

test.each([
  ['a busy engine is given no more than it ends', 10, [2_000, 2_600]],
  ['an engine with time to spare is given every call', 0.1, [14_000, 15_000]],
])('when calls last, %s', async (_name, turnMs, [least, most]) => {
  const { world, offer, turn } = setUp()
  for (let id = 0; id < 20_000; id++) offer(id, 0)
  for (let turns = 0; turns < 50; turns++, world.now += turnMs) {
    for (const end of world.running.splice(0, 100)) end({ isOk: true })
    await turn()
  }
  expect(world.outcomes).toHaveLength(5_000)
  expect(world.running.length).toBeGreaterThan(least)
  expect(world.running.length).toBeLessThanOrEqual(most)
})
