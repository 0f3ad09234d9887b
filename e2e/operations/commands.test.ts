// Every command, as an operator would type it. The tests share a cluster, and run in order.
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Command } from 'commander'
import { afterAll, beforeAll, describe, expect, test } from 'vitest'
import { createProgram } from '../../apps/cli/src/program.js'
import { launch, mustRun, RIPSTOP, ROOT, type TestCluster, until } from '../process/harness.js'
import { settledVersions } from '../process/scenario.js'
import { DESK_APP, startDesk } from './desk.js'

let cluster: TestCluster
const typed: string[] = []
beforeAll(async () => {
  cluster = await startDesk()
})
afterAll(() => cluster?.dispose())

async function type(line: string, ...more: string[]) {
  typed.push(line)
  const outcome = await cluster.cli(...line.split(' '), ...more)
  expect(outcome.stdout + outcome.stderr).not.toContain('\x1b')
  return outcome
}

async function ripstop(line: string, ...more: string[]): Promise<string> {
  const outcome = await type(line, ...more)
  expect(outcome).toMatchObject({ code: 0 })
  return outcome.stdout
}

const json = async (line: string, ...more: string[]) => JSON.parse(await ripstop(line, ...more, '--json'))

async function expectFailure(line: string, message: string, code = 1): Promise<void> {
  expect(await type(line)).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(message) })
}

async function filesPartition() {
  const { apps } = await cluster.status()
  const partition = apps[0].services.find(({ name }) => name === 'Files').partitions[0]
  const nodesWith = (role: string) => partition.replicas.filter((r) => r.role === role).map(({ node }) => node)
  return { ...partition, primary: nodesWith('primary')[0], secondaries: nodesWith('activeSecondary') }
}

const stored = async (key: string) => (await cluster.post('desk/services/Files/get', [key])).body

describe('looking and calling', () => {
  test('call', async () => {
    expect(await ripstop('call desk Clerk add [2] --id a --idempotency-key once')).toBe('2\n')
    expect(await ripstop('call desk Clerk add [2] --id a --idempotency-key once')).toBe('2\n')
    expect(await ripstop('call desk Files put ["note",{"text":"\\u001b[2J"}]')).toBe('null\n')
    await expectFailure('call desk Clerk refuse --id a', 'Clerk.refuse threw Error: Closed for lunch')
    await expectFailure('call desk Clerk add [2]', "needs an actor's id")
    await expectFailure('call desk Clerk add 2 --id a', 'Even one argument goes in brackets', 2)
    await expectFailure('call desk Clerk add [2,] --id a', 'not JSON (Unexpected token', 2)
    await expectFailure('call desk Clerk add [2, 3] --id a', 'one JSON array, in quotes', 2)
    const { code, stdout } = await type('call desk Clerk ad --id a --json')
    expect([code, JSON.parse(stdout).error.code]).toEqual([1, 'notFound'])
  })

  test('health report', async () => {
    const report = 'health report service desk/Files --property ping --sequence'
    await ripstop(`${report} 2 --state warning --ttl 1h --description`, 'is slow')
    expect(await ripstop('health show')).toMatch(/warning ping: is slow \(operator/)
    expect(await json(`${report} 1 --state error`)).toEqual({ isApplied: false })
    await ripstop(`${report} 3 --state ok`)
    await expectFailure('health report cluster --property a --state ok --source System.Me', 'reserved')
    await expectFailure('health report node --property a --state ok', 'Name the node', 2)
  })

  test('status and health', async () => {
    expect(await ripstop('status')).toMatch(/^Cluster ok .*5 of 5 nodes up.*desk 1\.0\.0 ok/s)
    expect(await ripstop('status desk')).toMatch(/greeting = "hello".*desk\/Files\/0 +ready/s)
    expect((await json('status')).apps[0]).toMatchObject({ name: 'desk', version: '1.0.0', health: 'ok' })
    expect(await ripstop('health')).toBe('cluster ok\n')
  })

  test('inspect', async () => {
    expect(await ripstop('inspect desk/Files/0')).toMatch(/files +dictionary +1/)
    expect(await ripstop('inspect desk/Files/0 files')).toContain('"note"  { text: "\\u001b[2J" }')
    expect(JSON.parse(await ripstop('inspect desk/Files/0 files --export'))).toEqual({
      key: 'note',
      value: { text: '\x1b[2J' },
    })
    expect((await json('inspect desk/Files/0 --compare')).isConsistent).toBe(true)
  })

  test('actors', async () => {
    expect(await ripstop('actors top desk Clerk')).toContain('desk/Clerk/1')
    expect(await ripstop('actors show desk Clerk a')).toMatch(/is active.*count +2/s)
    await ripstop('actors deactivate desk Clerk a')
    expect(await ripstop('actors list desk Clerk')).toMatch(/"a" +inactive/)
    await expectFailure('actors delete desk Clerk a', 'Add --yes')
    await ripstop('actors delete desk Clerk a --yes')
    expect((await json('actors list desk Clerk')).items).toEqual([])
  })

  test('locks', async () => {
    void cluster.post('desk/services/Files/hold', ['note']).catch(() => {})
    const [{ id }] = await until(async () => {
      const { transactions } = (await cluster.query('locks'))[0]
      return transactions[0].locksHeld > 0 && transactions
    }, 'the lock')
    expect(await ripstop('locks list desk')).toContain('hold')
    await ripstop(`locks abort desk/Files/0 ${id}`)
    expect((await cluster.post('desk/services/Files/put', ['note', 'kept'])).status).toBe(200)
  })

  test('logs and events, followed through a restart', async ({ onTestFinished }) => {
    await cluster.post('desk/actors/Clerk/a/say', ['first \x1b[31m'])
    await until(async () => (await ripstop('logs desk/Clerk --level warn')).includes('first \\u001b[31m'), 'the line')
    expect(await ripstop('events desk/Files')).toMatch(/role .*to primary/)
    expect(await ripstop('events desk/Files --hooks')).toContain('hookStarted')

    const env = { RIPSTOP_TOKEN: cluster.token, RIPSTOP_URL: cluster.url }
    const { child, outcome } = launch([...RIPSTOP, 'events', '--follow', '--json', '--type', 'engineStarted'], { env })
    onTestFinished(() => void child.kill())
    await until(() => outcome.stdout, 'the first start')
    await cluster.restart()
    const lines = () => outcome.stdout.trim().split('\n')
    await until(() => lines().length === 2, 'the second start')
    expect(lines().map((line) => JSON.parse(line).type)).toEqual(['engineStarted', 'engineStarted'])
    await settledVersions(cluster)
  })

  test.each([
    ['status dsek', 'Did you mean "desk"?'],
    ['events desk/files', 'Did you mean "desk/Files"?'],
    ['events --type upgarde', 'Did you mean upgrade?'],
    ['logs --node node1', 'Did you mean "node-1"?'],
    ['policy show desk outsdie', 'Did you mean "outside"?'],
    ['move-primary desk/Files', 'Did you mean "desk/Files/0"?'],
  ])('%s says what is wrong', (line, message) => expectFailure(line, message))

  test.each([
    ['status --url 19080', 'must be an address'],
    ['deploy', "Give the app's path"],
    ['scale desk/Files', 'Give --replicas'],
  ])('%s is a wrong command line', (line, message) => expectFailure(line, message, 2))

  test("the gateway's address is told from the dashboard's", () =>
    expectFailure(`status --url ${cluster.gatewayUrl}`, "not the gateway's"))
})

describe('managing an app', () => {
  test('policy', async () => {
    expect(await ripstop('policy set desk outside --max-attempts 6')).toMatch(/6 attempts.* 3 attempts/)
    expect(await ripstop('policy breaker desk outside OPEN')).toContain('forced open')
    expect((await cluster.post('desk/actors/Clerk/a/fetch', [cluster.url])).body.error.code).toBe('breakerOpen')
    expect(await ripstop('policy list')).toContain('outside (overridden)')
    await expectFailure('policy set desk outside --max-attempts 0', 'from 1 to 10000')
    await ripstop('policy reset desk outside')
    expect((await json('policy show desk outside')).override).toEqual({})
  })

  test('dead-letters', async () => {
    await cluster.post('desk/actors/Printer/hall/jam', [true])
    for (const clerk of ['a', 'b']) await cluster.post(`desk/actors/Clerk/${clerk}/order`)
    const [first] = await until(async () => {
      const { items } = await cluster.query('deadLetters')
      return items.length === 2 && items
    }, 'two dead letters')
    expect(await ripstop('dead-letters list desk')).toContain('The printer is jammed')
    await cluster.post('desk/actors/Printer/hall/jam', [false])
    await ripstop(`dead-letters retry ${first.id}`)
    await until(async () => (await cluster.post('desk/actors/Printer/hall/pages')).body === 1, 'the page')
    await expectFailure('dead-letters drop --all', 'discards 1 dead letter')
    expect(await json('dead-letters drop --all --yes')).toHaveLength(1)
  })

  test('pack, deploy and upgrade', async () => {
    const next = cluster.writeApp(readFileSync(DESK_APP, 'utf8').replace('1.0.0', '2.0.0'))
    const { file } = await json('pack', next)
    expect(await json('deploy --dry-run', file)).toMatchObject({ action: 'upgrade', toVersion: '2.0.0' })
    expect(await ripstop('deploy --mode manual', file)).toContain('Paused with 1 of 5 domains')
    expect(await ripstop('upgrade resume desk')).toContain('Paused with 2 of 5 domains')
    expect(await json('upgrade update desk --domain-timeout 5m')).toMatchObject([
      { policy: { domainTimeoutMs: 300_000 } },
    ])
    await expectFailure('upgrade resume desk --mode monitored --stable 10m', 'must cover the stable time')
    expect(await ripstop('upgrade status desk')).toContain('desk 1.0.0 → 2.0.0 paused')
    expect(await ripstop('upgrade rollback desk')).toContain('desk 1.0.0 is running')

    const slow = ripstop('deploy --name desk --param greeting=hi --stable 1m')
    await until(async () => (await cluster.query('upgrades', { app: 'desk' })).length === 2, 'the upgrade')
    expect(await ripstop('upgrade pause desk')).toContain('Paused')
    expect(await slow).toContain('Paused')
    await ripstop('upgrade rollback desk')

    expect((await ripstop('deploy --name desk --param greeting=hi --stable 0')).match(/is upgraded/g)).toHaveLength(5)
    expect((await cluster.post('desk/services/Lobby/greeting')).body).toBe('hi')
    await expectFailure('deploy --name desk --stable 5', 'with its unit', 2)
  })

  test('backup, restore and remove', async () => {
    expect(await ripstop('backup desk --to monday')).toContain('Backed up desk 1.0.0')
    await expectFailure('backup desk --to monday', 'is not empty')
    await cluster.post('desk/services/Files/put', ['note', 'changed'])
    await expectFailure('restore desk --from monday', 'add --force')
    await ripstop('restore desk --from monday --force')
    expect(await stored('note')).toBe('kept')
    await ripstop('restore spare --from monday')
    await expectFailure('restore spare --from monday', 'This is a backup of desk, not of spare.')
    await expectFailure('remove spare', 'deletes all state of')
    await ripstop('remove spare --yes')
    expect((await cluster.status()).apps).toHaveLength(1)
  })
})

describe('managing nodes', () => {
  const node = async (name: string) => (await cluster.status()).nodes.find((other) => other.name === name)

  test('move-primary, move-secondary and scale', async () => {
    await settledVersions(cluster)
    const { primary, secondaries } = await filesPartition()
    await ripstop(`move-primary desk/Files/0 --to ${secondaries[0]} --ignore-constraints`)
    expect((await filesPartition()).primary).toBe(secondaries[0])
    await ripstop(`move-secondary desk/Files/0 --from ${primary}`)
    expect((await filesPartition()).secondaries).not.toContain(primary)
    expect((await type('scale desk/Files --replicas 7')).stderr).toContain('only 5 copies')
    await until(async () => (await filesPartition()).secondaries.length === 4, 'five copies')
    await ripstop('scale desk/Files --replicas 3')
    await until(async () => (await filesPartition()).replicas.length === 3, 'three copies')
  })

  test('add-node, drain, activate and remove-node', async () => {
    await ripstop('add-node --property ssd=true --capacity memoryMb=512')
    expect(await ripstop('status')).toMatch(/node-5 .*memoryMb 0\/512/)
    expect((await node('node-5')).properties).toMatchObject({ ssd: true })
    await ripstop('drain node-5 --intent remove-data')
    await expectFailure('drain node-5 --intent pause', 'can only be raised')
    await ripstop('drain node-0')
    expect(await node('node-0')).toMatchObject({ activation: 'drained', primaries: 0 })
    await ripstop('activate node-0')
    expect((await node('node-0')).activation).toBe('active')
    await ripstop('remove-node node-5')
    expect(await node('node-5')).toBeUndefined()
  })

  test('faults that cost no data', async () => {
    await ripstop('fault stop-node node-1')
    expect(await ripstop('health')).toContain('node-1 is down')
    expect((await type('fault stop-node node-1')).stderr).toBe('node-1 is stopped already\n')
    await ripstop('fault start-node node-1')
    await ripstop('fault restart-node node-2')
    for (const fault of ['restart-replica', 'remove-replica']) {
      await settledVersions(cluster)
      await ripstop(`fault ${fault} desk/Files/0 ${(await filesPartition()).secondaries[0]}`)
    }
    await ripstop('fault rule desk --service Lobby --effect slow --delay 10ms')
    await ripstop('fault slow-disk node-3 --delay 5ms')
    await ripstop('fault network-delay node-3 --delay 5ms')
    await ripstop('fault network-loss node-3 --share 5%')
    await ripstop('fault network-partition node-4')
    await ripstop('fault isolate-node node-4 --for 10m')
    expect(await json('fault list')).toHaveLength(6)
    await ripstop('fault heal')
    expect((await cluster.status()).faults).toEqual([])
    expect(await stored('note')).toBe('kept')
  })

  test('chaos', async () => {
    await ripstop('chaos start --seed 7 --pause 100ms')
    await until(async () => (await cluster.query('chaosRuns'))[0].faultCount > 0, 'a fault')
    await ripstop('chaos stop')
    expect(await ripstop('chaos list')).toMatch(/stopped +7/)
    expect(await json('chaos show')).toMatchObject({ validationFailures: [] })
  })

  test('quorum loss, recovery and data loss', async () => {
    await ripstop('fault quorum-loss desk/Files/0')
    await until(async () => (await filesPartition()).status === 'quorumLoss', 'the quorum loss')
    expect(await ripstop('status')).toMatch(/desk\/Files\/0 has lost its quorum.*ripstop recover/)
    await expectFailure('recover desk/Files/0', 'Add --yes')
    await ripstop('recover desk/Files/0 --yes')
    expect(await stored('note')).toBe('kept')
    await ripstop('fault heal')
    await expectFailure('fault data-loss desk/Files/0', 'add --yes')
    await ripstop('fault data-loss desk/Files/0 --yes')
    expect(await stored('note')).toBeNull()
  })
})

test('call reads standard input as UTF-8, with or without a BOM, and refuses anything else', async () => {
  const put = (input: Buffer) =>
    spawnSync(RIPSTOP[0], [RIPSTOP[1], ...'call desk Files put -'.split(' ')], {
      input,
      encoding: 'utf8',
      env: { RIPSTOP_TOKEN: cluster.token, RIPSTOP_URL: cluster.url },
    })
  expect(put(Buffer.from('\uFEFF["drink", "Zoë"]\r\n')).status).toBe(0)
  expect(put(Buffer.from('["drink", "café"]', 'latin1'))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not UTF-8'),
  })
  expect(await stored('drink')).toBe('Zoë')
})

test('token, sign-in and audit', async () => {
  const { id, token } = await json('token create --scope READ --label night')
  expect(await ripstop('token list')).toMatch(RegExp(`${id} +read .* night`))
  const status = () =>
    mustRun([...RIPSTOP, 'status'], { env: { RIPSTOP_TOKEN: `${token}\r\n`, RIPSTOP_URL: cluster.url } })
  expect(await status()).toContain('desk')
  await ripstop(`token revoke ${id}`)
  await expect(status()).rejects.toThrow('does not accept the token in RIPSTOP_TOKEN')

  const leaked = await json('token create --scope call:desk')
  const env = { RIPSTOP_TOKEN: leaked.token, RIPSTOP_URL: cluster.url }
  await expect(mustRun([...RIPSTOP, 'deploy', DESK_APP], { env })).rejects.toThrow('with the scope admin,')
  expect(await ripstop(`token revoke ${leaked.token}`)).toContain(`Revoked token ${leaked.id}`)
  expect(await type(`token revoke ${leaked.token}`)).toMatchObject({
    code: 1,
    stderr: expect.not.stringContaining('rst_'),
  })
  await expectFailure('token revoke root', 'To replace it')

  const signIn = await fetch((await ripstop('sign-in')).trim(), { redirect: 'manual' })
  expect(signIn.headers.getSetCookie()).toHaveLength(1)
  expect(await ripstop('audit --action drainNode')).toMatch(/root .* 127\.0\.0\.1 +drainNode +Drain node-0 +ok/)
  expect((await type('audit --action drainNod')).stderr).toContain('Did you mean --action drainNode?')
  await expectFailure('audit -n 20000', 'from 1 to 10000', 2)
})

test("help reaches every level, and puts a command's own options first", async () => {
  expect(await ripstop('help token create')).toMatch(/^Usage: ripstop token create.*--scope.*--url/s)
  expect(await ripstop('help')).toMatch(/^Usage: ripstop .*Control access/s)
  await expectFailure('help token craete', 'Did you mean "create"?', 2)
})

test.each([
  ['call desk', 2, 'invalidArgument', "missing required argument 'target'"],
  ['pack nowhere', 1, 'notFound', 'no file or folder'],
  ['up --set leaseMs=1', 2, 'invalidArgument', 'leaseMs'],
])('with --json, the failure of "%s" is JSON too', async (line, exitCode, code, message) => {
  const outcome = await type(line, '--json')
  expect([outcome.code, JSON.parse(outcome.stdout)]).toEqual([
    exitCode,
    { error: { code, message: expect.stringContaining(message), isTransient: false } },
  ])
})

test('every command has examples in its help, a place in the manual, and a test', async () => {
  /** Those that have test files of their own. */
  const ELSEWHERE = ['up', 'node', 'init', 'dev']
  const commands = leavesOf(createProgram())
  const manual = readFileSync(join(ROOT, 'docs/cli.md'), 'utf8')
  const isIn = (lines: string[], name: string) => lines.some((line) => `${line} `.startsWith(`${name} `))
  expect(commands.length).toBeGreaterThan(50)
  for (const { name, help, flags } of commands) {
    expect(help).toMatch(/\nExamples?:\n {2}ripstop /)
    expect([name, isIn([...typed, ...ELSEWHERE], name)]).toEqual([name, true])
    expect(manual).toMatch(RegExp(`\`${name}[ \`]`))
    for (const flag of flags) expect(manual).toContain(flag)
  }
})

function leavesOf(parent: Command, path: string[] = []): { name: string; help: string; flags: string[] }[] {
  if (parent.commands.length > 0) return parent.commands.flatMap((child) => leavesOf(child, [...path, child.name()]))
  let help = ''
  parent.configureOutput({ writeOut: (text) => (help += text) }).outputHelp()
  return [{ name: path.join(' '), help, flags: parent.options.map(({ long }) => long) }]
}
