import { execFileSync } from 'node:child_process'
import { cpSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { seededRandom } from '@ripstop/core'
import { afterEach, beforeEach, describe, expect, test } from 'vitest'
import { SignIns } from '../access/sign-ins.js'
import { AuditLog } from './audit-log.js'
import { openDatabase } from './database.js'
import { EventHistory } from './event-history.js'
import { pruneEvents } from './event-retention.js'
import { MetricsHistory } from './metrics-history.js'
import { RecentLogs } from './recent-logs.js'

const PRISMA = join(import.meta.dirname, '../../../../prisma')
const MIGRATIONS = join(PRISMA, 'migrations')
const HOUR = 3_600_000
const rethrow = (error) => {
  throw error
}

let folder, file, database
beforeEach(async () => {
  folder = mkdtempSync(join(tmpdir(), 'ripstop histé #1 100% ?-'))
  file = join(folder, 'history.db')
  database = await openDatabase(file, MIGRATIONS)
})
afterEach(async () => {
  await database.$disconnect()
  rmSync(folder, { recursive: true })
})

const event = (at, detail) => ({ source: 'manager', incarnation: 1, sequence: at, at, message: '', ...detail })

describe('the database', () => {
  test('has migrations that match the schema', () => {
    expect(execFileSync(process.execPath, [join(PRISMA, 'new-migration.mjs'), '--check']).toString()).toMatch(/match/)
  })

  test('keeps its rows through a later migration, and is then refused by the older release', async () => {
    const history = await EventHistory.open(database)
    history.add(event(1, { type: 'nodeUp' }))
    await history.flush()
    const later = join(folder, 'migrations')
    cpSync(MIGRATIONS, later, { recursive: true })
    mkdirSync(join(later, '9999_more'))
    writeFileSync(join(later, '9999_more/migration.sql'), 'ALTER TABLE "Event" ADD COLUMN "more" TEXT;')
    const migrated = await openDatabase(file, later)
    expect(await migrated.event.count()).toBe(1)
    await migrated.$disconnect()
    await expect(openDatabase(file, MIGRATIONS)).rejects.toMatchObject({ code: 'unsupportedFormat' })
  })

  test('names a damaged file and the way out, and leaves it alone', async () => {
    const damaged = join(folder, 'damaged.db')
    writeFileSync(damaged, 'x'.repeat(5_000))
    await expect(openDatabase(damaged, MIGRATIONS)).rejects.toThrow(/damaged\.db.*move it away/)
    expect(readFileSync(damaged, 'utf8')).toBe('x'.repeat(5_000))
  })
})

describe('events', () => {
  test.each([1, 2, 3])(
    'a timeline opens with what a replay of all earlier events leaves open (seed %i)',
    async (seed) => {
      const random = seededRandom(seed)
      const pick = (items) => items[Math.floor(random() * items.length)]
      let history = await EventHistory.open(database)
      let open = []
      const openBefore = new Map()
      for (let at = 1; at <= 400; at++) {
        openBefore.set(
          at,
          open.map(({ id }) => id),
        )
        const lane = { partition: pick(['a/S/0', 'a/S/1', 'b/T/0']), node: pick(['n0', 'n1']) }
        const hook = pick(open.filter(({ type }) => type === 'hookStarted'))
        const roll = random()
        const next =
          roll < 0.01
            ? { type: 'engineStarted' }
            : roll < 0.04
              ? { type: 'nodeDown', node: lane.node }
              : roll < 0.4
                ? { type: 'role', role: pick(['primary', 'activeSecondary', 'none']), ...lane }
                : roll < 0.7 && hook
                  ? { type: 'hookEnded', span: hook.span, partition: hook.partition, node: hook.node }
                  : { type: 'hookStarted', span: `s${at}`, ...lane }
        const stored = history.add(event(at, next))
        open = open.filter((old) => {
          if (next.type === 'engineStarted') return false
          if (next.type === 'nodeDown') return old.node !== next.node
          if (next.type === 'hookEnded') return old.span !== next.span
          return !(
            next.type === 'role' &&
            old.type === 'role' &&
            old.partition === next.partition &&
            old.node === next.node
          )
        })
        if (next.type === 'hookStarted' || (next.type === 'role' && next.role !== 'none')) open.push(stored)
        if (random() < 0.1) await history.flush()
        if (random() < 0.01) history = await history.flush().then(() => EventHistory.open(database))
      }
      for (let from = 1; from <= 400; from += 13) {
        const { opening, events } = await history.timeline({ from, to: from + 5 })
        expect(opening.map(({ id }) => id)).toEqual(openBefore.get(from))
        expect(events.map(({ at }) => at)).toEqual([0, 1, 2, 3, 4, 5].map((n) => from + n).filter((at) => at <= 400))
      }
      const truncated = await history.timeline({ from: 1, limit: 100 })
      expect(truncated).toMatchObject({ isTruncated: true, from: 301 })
      expect(truncated.opening.map(({ id }) => id)).toEqual(openBefore.get(301))

      await pruneEvents(database, 1_000, Infinity)
      expect((await history.timeline({ from: 1_000 })).opening).toEqual(open)
      expect(await database.event.count()).toBeLessThanOrEqual(open.length + 1)
    },
  )

  test('a filtered timeline keeps the events that end or explain its lanes', async () => {
    const history = await EventHistory.open(database)
    history.add(event(1, { type: 'role', role: 'primary', partition: 'a/S/0', node: 'n0' }))
    history.add(event(2, { type: 'role', role: 'primary', partition: 'a/T/0', node: 'n0' }))
    history.add(event(3, { type: 'upgrade', app: 'a' }))
    history.add(event(4, { type: 'upgrade', app: 'b' }))
    history.add(event(5, { type: 'nodeDown', node: 'n0' }))
    for (const filter of [{ partition: 'a/S/0' }, { app: 'a', service: 'S' }, { app: 'a', partitions: ['a/S/0'] }]) {
      expect((await history.timeline({ from: 0, ...filter })).events.map(({ at }) => at)).toEqual([1, 3, 5])
    }
  })

  test('pages neither skip nor repeat, in either order', async () => {
    const history = await EventHistory.open(database)
    const added = Array.from({ length: 1_500 }, (_, at) =>
      history.add(event(at, { type: 'app', severity: at % 3 ? 'warning' : 'info' })),
    )
    for (const order of ['oldestFirst', 'newestFirst']) {
      const read = []
      let cursor
      do {
        const page = await history.query({ severity: 'warning', order, cursor, limit: 500 })
        read.push(...page.items)
        cursor = page.nextCursor
      } while (cursor)
      expect(order === 'oldestFirst' ? read : read.reverse()).toEqual(added.filter(({ at }) => at % 3))
    }
  })

  test('a search is plain text in any letter case', async () => {
    const history = await EventHistory.open(database)
    const messages = ['50% lost', '50 lost', 'a_b', 'axb', 'Élan', "it's", 'back\\slash', 'lone \ud800', 'nul \0 byte']
    for (const message of messages) history.add(event(1, { type: 'app', message }))
    const find = async (search) => (await history.query({ search })).items.map(({ message }) => message)
    expect(await find('50%')).toEqual(['50% lost'])
    expect(await find(' A_B ')).toEqual(['a_b'])
    expect(await find('éLAN')).toEqual(['Élan'])
    expect(await find("'")).toEqual(["it's"])
    expect(await find('k\\s')).toEqual(['back\\slash'])
    expect(await find('lone')).toEqual(['lone \ud800'])
    expect(await find('byte')).toEqual(['nul \0 byte'])
  })

  test('what could not be written is written later', async () => {
    const history = await EventHistory.open(database)
    await database.$executeRawUnsafe('PRAGMA query_only=ON')
    const added = history.add(event(1, { type: 'nodeUp' }))
    await expect(history.flush()).rejects.toThrow(/readonly/i)
    await database.$executeRawUnsafe('PRAGMA query_only=OFF')
    expect((await history.query({})).items).toEqual([added])
  })
})

test('old metrics are merged without losing a count or a spike, and those of a Chaos run stay whole', async () => {
  const metrics = new MetricsHistory(database)
  const start = 1_000 * HOUR
  const counts = {
    errors: 0,
    commits: 0,
    lockWaits: 0,
    lockTimeouts: 0,
    deadlocks: 0,
    activations: 0,
    deactivations: 0,
    remindersFired: 0,
  }
  for (let second = 0; second < 1_800; second++) {
    const sample = {
      ...counts,
      app: 'a',
      service: 'S',
      calls: 2,
      latencyBuckets: [1, 1],
      latencySumMs: 1,
      activeActors: 0,
      queuedCalls: second === 77 ? 99 : 0,
    }
    metrics.add({ at: start + second * 1_000, durationMs: 1_000, services: [sample], policies: [] })
  }
  await metrics.flush()
  const run = { startedAt: start + 600_000, endedAt: start + 630_000 }
  const duringRun = () => metrics.query({ from: run.startedAt, to: run.endedAt })

  for (const [ageMs, mostRows] of [
    [2 * HOUR, 220],
    [48 * HOUR, 160],
  ]) {
    await metrics.prune(start + ageMs, 0, [run], Infinity)
    expect(await database.metricsFrame.count()).toBeLessThan(mostRows)
    const samples = (await metrics.query({ from: start, to: start + HOUR, points: 10 })).flatMap(
      (frame) => frame.services,
    )
    expect(samples.length).toBeLessThanOrEqual(10)
    expect(samples.reduce((sum, { calls }) => sum + calls, 0)).toBe(3_600)
    expect(samples.reduce((sum, { latencyBuckets }) => sum + latencyBuckets[1], 0)).toBe(1_800)
    expect(Math.max(...samples.map(({ queuedCalls }) => queuedCalls))).toBe(99)
    expect(await duringRun()).toHaveLength(31)
  }
  await metrics.prune(start + 900 * HOUR, start + HOUR, [run], Infinity)
  expect(await duringRun()).toHaveLength(31)
  await metrics.prune(start + 900 * HOUR, start + HOUR, [], Infinity)
  expect(await database.metricsFrame.count()).toBe(0)
})

test("a noisy app does not push out another's log", () => {
  const logs = new RecentLogs()
  logs.add({ at: 0, level: 'error', app: 'quiet', message: 'x'.repeat(1_000_000) })
  for (let at = 0; at < 5_000; at++) logs.add({ at, level: 'info', app: 'noisy', message: String(at) })
  expect(logs.query({ level: 'warn' }).map(({ app, message }) => [app, message.length])).toEqual([['quiet', 8_193]])
  expect(logs.query({ limit: 10_000 })).toHaveLength(2_001)
  expect(logs.query({ limit: 2 }).map(({ message }) => message)).toEqual(['4998', '4999'])
})

test('the audit log has an attempt before its end, and no secret wherever it was put', async () => {
  const audit = new AuditLog(database, rethrow)
  const caller = { token: { id: 't1', label: 'ci', scope: 'admin' }, via: 'token', address: '127.0.0.1' }
  const input = {
    name: 'shop',
    bundle: 'HIDDEN',
    secrets: { KEY: 'HIDDEN' },
    secret: 'HIDDEN',
    parameters: { copy: 'a HIDDEN' },
    args: '["HIDDEN"]',
  }
  const finish = await audit.begin(caller, 'deploy', input)
  expect((await audit.query({})).items).toMatchObject([{ outcome: 'started', target: 'shop', tokenId: 't1' }])
  await finish({ failure: { code: 'invalidApp', message: 'Bad key HIDDEN' } })
  await (
    await audit.begin(caller, 'createToken', { scope: 'read' })
  )({ result: { id: 't2', token: 'HIDDEN' } })
  await (
    await audit.begin(caller, 'revokeToken', { id: 'HIDDEN' })
  )({ failure: { code: 'notFound', message: 'No HIDDEN' } })
  await (
    await audit.begin(caller, 'callMethod', {})
  )({ result: { isOk: false, isThrown: true, error: { message: 'HIDDEN' } } })

  const { items } = await audit.query({})
  expect(items.map(({ outcome }) => outcome)).toEqual(['failed', 'failed', 'ok', 'failed'])
  expect(JSON.parse(items[3].detail)).toMatchObject({ secretNames: ['KEY'], bundleBytes: 6 })
  for (const name of readdirSync(folder)) expect(readFileSync(join(folder, name)).includes('HIDDEN')).toBe(false)
})

test("a flood of routine entries in the audit log is cut, and pushes out none of an admin's changes", async () => {
  const who = { at: 1, tokenId: 't', tokenLabel: '', via: 'token', address: '', target: '', detail: '{}' }
  const old = [
    ['deploy', 'ok'],
    ['deploy', 'denied'],
    ['callMethod', 'ok'],
    ['reportHealth', 'ok'],
    ['removeApp', 'failed'],
  ]
  await database.auditEntry.createMany({ data: old.map(([action, outcome]) => ({ ...who, action, outcome })) })
  await database.auditEntry.create({ data: { ...who, id: 200_000, action: 'signIn', outcome: 'ok' } })
  const audit = new AuditLog(database, rethrow)
  await audit.prune(0)
  expect((await audit.query({})).items.map(({ action }) => action)).toEqual(['signIn', 'removeApp', 'deploy'])
})

test('a sign-in outlives a restart, though its cookie and token are nowhere on disk', async () => {
  const cookie = await (await SignIns.open(database, rethrow)).start('the-token', 'id')
  for (const name of readdirSync(folder)) {
    expect(readFileSync(join(folder, name), 'latin1')).not.toMatch(new RegExp(`the-token|${cookie}`))
  }
  const signIns = await SignIns.open(database, rethrow)
  expect(signIns.tokenOf(cookie)).toBe('the-token')
  await signIns.endOfToken('id')
  expect((await SignIns.open(database, rethrow)).tokenOf(cookie)).toBeUndefined()
})

test('transactions commit or roll back on one connection, so they leave no files open', async () => {
  const row = (at) => database.metricsFrame.create({ data: { at, stepMs: 1, json: '{}' } })
  await row(0)
  const openFiles = readdirSync('/dev/fd').length
  for (let at = 1; at <= 20; at++) await database.$transaction([row(at), row(-at)])
  const failing = database.$transaction([row(100), database.$executeRaw`INSERT INTO nowhere VALUES (1)`])
  await expect(failing).rejects.toThrow('nowhere')
  await database.$transaction([row(101)])
  expect(readdirSync('/dev/fd').length).toBeLessThanOrEqual(openFiles)
  expect(await database.metricsFrame.count()).toBe(42)
})
