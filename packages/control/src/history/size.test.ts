import { mkdtempSync, readdirSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { closeDatabase, openDatabase } from './database.js'
import { History } from './history.js'

const MINUTE = 60_000
const DAY = 1_440 * MINUTE
const MIB = 2 ** 20
const MAX_BYTES = MIB
/** Pages of other tables, and roles that are in force. */
const SLACK_BYTES = 128 * 1_024

let folder, database, history, chaosRuns, now
beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), 'ripstop-history-'))
  database = await openDatabase(join(folder, 'history.db'), join(import.meta.dirname, '../../../../prisma/migrations'))
  chaosRuns = []
  now = Date.now()
  const options = { retentionDays: 30, maxBytes: MAX_BYTES, chaosRuns: async () => chaosRuns, onError: expect.fail }
  history = await History.open(database, options)
  // This stops its timers, so that only the test prunes, by the test's own clock.
  await history.close()
})
afterEach(async () => {
  await closeDatabase(database)
  rmSync(folder, { recursive: true })
})

const addEvent = (at, detail) =>
  history.events.add({ source: 'manager', incarnation: 1, sequence: at, at, message: 'x'.repeat(60), ...detail })
const addRole = (at, partition) => addEvent(at, { type: 'role', role: 'primary', partition, node: 'node-0' })

function addFrame(at, serviceCount) {
  const sample = { app: 'a', calls: 1, latencyBuckets: Array(24).fill(0), latencySumMs: 0.1234567890123 }
  const services = Array.from({ length: serviceCount }, (_, index) => ({ ...sample, service: `S${index}` }))
  history.metrics.add({ at, durationMs: 1_000, services, policies: [] })
}

/** Gives the size of the database without its write-ahead log. */
async function prune(): Promise<number> {
  await Promise.all([history.events.flush(), history.metrics.flush()])
  await history.prune(now)
  const [{ bytes }] =
    await database.$queryRaw`SELECT page_count * page_size AS bytes FROM pragma_page_count, pragma_page_size`
  return Number(bytes)
}

async function countCalls(): Promise<number> {
  const frames = await history.metrics.query({ from: 0, to: now })
  return frames.flatMap(({ services }) => services).reduce((sum, { calls }) => sum + calls, 0)
}

test('in a storm the files level off, and keep the audit log, the calm days before it and its latest steps', async () => {
  const caller = { token: { id: 'root', label: '', scope: 'admin' }, via: 'token', address: '' }
  await history.audit.begin(caller, 'deploy', {})
  const deployed = addEvent(now - 5 * DAY, { type: 'app' })
  const inForce = addRole(now - 5 * DAY, 'calm/S/0')
  addFrame(now - 5 * DAY, 4)
  chaosRuns.push({ startedAt: now })

  let lastMinute = []
  for (let minute = 0; minute < 30; minute++) {
    lastMinute = [addEvent(now, { type: 'fault', severity: 'warning' })]
    for (let second = 0; second < 60; second++, now += 1_000) {
      for (let step = 0; step < 4; step++) lastMinute.push(addRole(now, `a/S/${(second + step) % 20}`))
      addFrame(now, 4)
    }
    expect(await prune()).toBeLessThan(MAX_BYTES + SLACK_BYTES)
  }

  const fileBytes = readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0)
  expect(fileBytes).toBeLessThan(MAX_BYTES + 5 * MIB)
  expect((await history.audit.query({})).items).toHaveLength(1)
  expect((await history.events.query({ types: ['app'] })).items).toEqual([deployed])
  expect((await history.events.query({ types: ['fault'] })).items).toHaveLength(30)
  expect(await countCalls()).toBe(4 * (1 + 30 * 60))
  const { opening, events } = await history.events.timeline({ from: now - MINUTE, to: now })
  expect(events).toEqual(lastMinute)
  expect(opening).toHaveLength(21)
  expect(opening[0]).toEqual(inForce)
})

test('a flood of long errors is cut too, and leaves room for the steps that follow it', async () => {
  for (let index = 0; index < 300; index++)
    addEvent(now++, { type: 'health', severity: 'error', message: 'x'.repeat(5_000) })
  expect(await prune()).toBeLessThan(MAX_BYTES + SLACK_BYTES)
  for (let round = 0; round < 5; round++) {
    const steps = Array.from({ length: 50 }, () => addRole(now++, 'a/S/0'))
    expect(await prune()).toBeLessThan(MAX_BYTES + SLACK_BYTES)
    expect((await history.events.query({ limit: 50 })).items.reverse()).toEqual(steps)
  }
  expect((await history.events.query({ severity: 'error' })).items.length).toBeGreaterThan(50)
})

test('the roles of a big cluster do not crowd out its other events', async () => {
  const deployed = addEvent(now, { type: 'app' })
  for (let index = 0; index < 4_000; index++) addRole(now++, `a/S/${index}`)
  expect(await prune()).toBeGreaterThan(MAX_BYTES)
  expect(await database.event.count()).toBe(4_001)
  expect((await history.events.query({ types: ['app'] })).items).toEqual([deployed])
})

test('metrics that do not fit even at their coarsest lose their oldest frames', async () => {
  for (let hours = 100; hours > 0; hours--) addFrame(now - hours * 60 * MINUTE, 100)
  expect(await prune()).toBeLessThan(MAX_BYTES / 2 + SLACK_BYTES)
  expect(await history.metrics.query({ from: now - DAY, to: now })).toHaveLength(24)
  expect(await countCalls()).toBeLessThan(100 * 100)
})
