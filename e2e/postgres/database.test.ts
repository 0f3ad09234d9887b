// What can go wrong with PostgreSQL itself, under the log and the metadata.
import { messageOf } from '@ripstop/core'
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest'
import { Database, openSchema, parseServers, risksOf } from '@ripstop/postgres'
import type { PostgresMetadata } from '@ripstop/postgres'
import { until } from '../process/harness.js'
import { NODES, postgres, Rig } from './backends.js'
import { canRun, PASSWORD, TestPostgres } from './server.js'

const WAITING_FOR_STANDBY = `select pid from pg_stat_activity where wait_event = 'SyncRep'`

test('a URL may name several hosts, and no label or error shows its password', () => {
  expect(parseServers(' PostgreSQL://u:p@ss@a:1, [::1]:2/db?sslmode=require\r\n')).toEqual([
    { connectionString: 'postgres://u:p@ss@a:1/db?sslmode=require', label: 'a:1/db' },
    { connectionString: 'postgres://u:p@ss@[::1]:2/db?sslmode=require', label: '[::1]:2/db' },
  ])
  expect(parseServers('postgres:///db?host=/run/postgresql&password=secret')[0]!.label).toBe('/run/postgresql/db')
  for (const url of [
    'mysql://u:secret@h/db',
    'u:secret@h',
    ...['/', '?', '#'].map((c) => `postgres://u:1${c}secret@h/db`),
  ]) {
    expect(() => parseServers(url)).toThrow(/^The PostgreSQL URL must look like(?!.*secret)/)
  }
})

describe.skipIf(!canRun('The tests of a failing database'))('PostgreSQL', () => {
  let shared: TestPostgres
  beforeAll(async () => {
    shared = await TestPostgres.start()
  })
  afterAll(() => shared.dispose())

  async function ownServer(): Promise<TestPostgres> {
    const server = await TestPostgres.start()
    onTestFinished(() => server.dispose())
    return server
  }

  async function rigOn(url: string): Promise<Rig> {
    const rig = new Rig(await postgres(url))
    onTestFinished(() => rig.dispose())
    await rig.startAll()
    return rig
  }

  function connect(url: string): Database {
    const database = new Database(url, 'test')
    onTestFinished(() => database.close())
    return database
  }

  test('processes that start together make one schema and one key, and a newer schema is refused', async () => {
    const name = await shared.createDatabase()
    const database = connect(shared.url(name))
    const open = () => openSchema(database.session('schema'))
    const keys = await Promise.all(NODES.map(() => until(open, 'the schema')))
    expect(new Set(keys.map((key) => key.toString('hex'))).size).toBe(1)
    await shared.query('update ripstop.cluster set schema_version = 2', name)
    await expect(open()).rejects.toThrow('version 2 of')
  })

  test('a wrong password, a missing database and a role without rights each get their own error', async () => {
    const open = (url: string) => openSchema(connect(url).session('schema'))
    await expect(open(shared.url('postgres').replace(PASSWORD, 'wrong'))).rejects.toMatchObject({
      code: 'invalidArgument',
      message: expect.stringContaining('password authentication failed'),
    })
    await expect(open(shared.url('absent'))).rejects.toThrow('"absent" does not exist')
    await expect(open(shared.url('postgres'))).rejects.toThrow('must own the database')
  })

  test.for(['fsync', 'synchronous_commit'])('%s = off is refused, on open connections too', async (setting) => {
    const database = connect(shared.url('postgres'))
    const session = database.session('test')
    await database.recheck(session)
    expect(risksOf(database.durability!, false).DatabaseStandby).toContain('single point of failure')
    expect(risksOf(database.durability!, true).DatabaseStandby).toBeUndefined()
    await shared.set(setting, 'off')
    await expect(database.recheck(session)).rejects.toThrow(`${setting} = off`)
    await expect(session.query('select 1')).rejects.toThrow(`${setting} = off`)
    await shared.set(setting, 'on')
    await database.recheck(session)
  })

  test('a deposed manager can change no metadata, and delete no blob or log', async () => {
    const url = shared.url(await shared.createDatabase())
    const kind = await postgres(url)
    const rig = await rigOn(url)
    onTestFinished(() => kind.dispose())
    await rig.append('a', 'kept')
    const old = await kind.newManager()
    await old.metadata.open()
    const blob = await old.blobs.put(Buffer.from('blob'))
    const next = await kind.newManager()
    const session = kind.database.session('sweep')
    const sweep = ({ metadata }: typeof old, ids: number[]) =>
      (metadata as PostgresMetadata).sweepLogs(session, () => new Set(ids))
    const rowCount = async () => (await session.query('select from ripstop.log')).length

    await expect(old.metadata.write(new Map([['key', 'stale']]))).rejects.toThrow('Another node has become the manager')
    await old.blobs.collect(() => false)
    await sweep(old, [])
    expect((await next.metadata.open()).entries.size).toBe(0)
    expect(await next.blobs.get(blob)).toHaveLength(4)
    await sweep(next, [1])
    expect(await rowCount()).toBe(1)
    await sweep(next, [])
    expect(await rowCount()).toBe(0)
  })

  test('the log is cut behind a checkpoint, and a follower left behind reloads', async () => {
    const name = await shared.createDatabase()
    const rig = await rigOn(shared.url(name))
    await rig.append('a', 'first')
    await rig.converge(NODES, ['first'])
    rig.log('c').suspend()
    for (let round = 0; round < 50; round++) await rig.append('a', `key=${round} ${'x'.repeat(1_000)}`)
    const oldest = async () => (await shared.query('select min(first)::int from ripstop.log', name))[0].min
    await until(async () => (await oldest()) > 2, 'the log to be cut')
    await rig.elect('c', 2)
    expect(rig.items('c')).toEqual(rig.items('a'))
  })

  test('a writer that is cut off while it holds a row does not block a takeover', async () => {
    const url = shared.url(await shared.createDatabase())
    const rig = await rigOn(url)
    const stalled = connect(url).session('stalled')
    await stalled.query('begin; update ripstop.partitions set head = head')
    await rig.elect('b', 2)
    await rig.append('b', 'after')
  })

  test('appends wait through kill -9 of the database, and each commits once', async () => {
    const server = await ownServer()
    const rig = await rigOn(server.url(await server.createDatabase()))
    const items: string[] = []
    const appends: Promise<void>[] = []
    const writing = setInterval(() => appends.push(rig.append('a', items[items.push(`r${items.length}`) - 1]!)), 1)
    for (let round = 0; round < 2; round++) {
      const goal = items.length + 20
      await until(() => rig.items('a').length > goal, 'commits')
      await server.kill()
      await server.launch()
    }
    clearInterval(writing)
    await Promise.all(appends)
    await rig.converge(NODES, items)
    expect(rig.failures).toEqual([])
  })

  test('a commit that is cancelled before the standby has it is not acknowledged, nor kept by a follower', async () => {
    const primary = await ownServer()
    const name = await primary.createDatabase()
    const standby = await primary.addStandby()
    onTestFinished(() => standby.dispose())
    const rig = await rigOn(primary.url(name, `127.0.0.1:${standby.port},127.0.0.1:${primary.port}`))
    await rig.append('a', 'safe')
    await standby.kill()

    let isAcknowledged = false
    void rig.append('a', 'doomed').then(() => (isAcknowledged = true))
    const { pid } = await until(async () => (await primary.query(WAITING_FOR_STANDBY))[0], 'the commit to wait')
    await primary.query(`select pg_cancel_backend(${pid})`)
    // The followers can read it now, though only the database's primary has it.
    await rig.converge(['b', 'c'], ['safe', 'doomed'])
    await until(async () => (await primary.query(WAITING_FOR_STANDBY))[0], 'the claim to wait')
    expect(isAcknowledged).toBe(false)

    await rig.crash('a')
    rig.log('c').suspend()
    await primary.kill()
    await standby.launch()
    await standby.promote()
    await rig.elect('b', 2, ['b'])
    expect(rig.items('b')).toEqual(['safe'])
    // The same sequence number as the lost record.
    await rig.append('b', 'instead')
    rig.announce('b', 2)
    await rig.converge(['b', 'c'], ['safe', 'instead'])
  })

  test('a primary stops, and says so, if the database has lost what it acknowledged', async () => {
    const name = await shared.createDatabase()
    const rig = await rigOn(shared.url(name))
    await rig.append('a', 'kept')
    await rig.append('a', 'lost')
    await shared.query('update ripstop.partitions set head = 1; delete from ripstop.log where last = 2', name)
    void rig.append('a', 'next')
    expect(messageOf(await until(() => rig.failures[0], 'the failure'))).toContain('has lost acknowledged writes')
    await rig.converge(['b', 'c'], ['kept'])
  })
})
