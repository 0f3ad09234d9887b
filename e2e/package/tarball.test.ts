import { readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { makeTempFolder, mustRun, removeFolder, ROOT, run, TestCluster, until, writeFiles } from '../process/harness.js'
import { expectToServe, expectToTypeCheck, installInto, npm, programIn } from './installed.js'

const folder = makeTempFolder()
const project = join(folder, 'my project')
const program = programIn(project)

beforeAll(async () => {
  // `npm test` has built already, and other tests are running that build.
  const tarball = await npm(ROOT, 'pack', '--silent', '--ignore-scripts', '--pack-destination', folder)
  await installInto(project, join(folder, tarball.trim()))
}, 300_000)
afterAll(() => removeFolder(folder))

test('the installed command serves the dashboard and the demo, and deploys a folder', () => expectToServe(project))

test('a strict consumer type-checks and runs against every entry point', () => expectToTypeCheck(project))

test("the simulator's examples pass in vitest and in node:test", async () => {
  const manual = readFileSync(join(ROOT, 'docs/testing.md'), 'utf8')
  const [forVitest, forNode] = [...manual.matchAll(/```ts\n(.*?)```/gs)].map(([, text]) => text)
  const cwd = writeFiles(join(project, 'simulated'), { 'chaos.test.ts': forVitest, 'trial.ts': forNode })
  symlinkSync(join(ROOT, 'node_modules/vitest'), join(project, 'node_modules/vitest'))
  const runTool = (name, ...args) =>
    mustRun([join(ROOT, 'node_modules/.bin', name), ...args], { cwd, env: { NO_COLOR: '1' } })
  expect(await runTool('vitest', 'run')).toMatch(/3 passed/)
  expect(await runTool('tsx', '--test', 'trial.ts')).toMatch(/pass 1/)
})

test('the tutorial works from init to upgrade', { timeout: 300_000 }, async ({ onTestFinished }) => {
  const tutorial = readFileSync(join(ROOT, 'docs/getting-started.md'), 'utf8')
  const examples = [...tutorial.matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs)]
  const files = Object.fromEntries(examples.map(([, name, text]) => [name, text]))
  expect(Object.keys(files)).toEqual(['app.ts', 'app.test.ts'])

  await mustRun([...program, 'init', 'raffle'], { cwd: folder })
  expect(await run([...program, 'init', 'raffle'], { cwd: folder })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/already has/),
  })
  const raffle = join(folder, 'raffle')
  await npm(raffle, 'install')
  expect(await npm(raffle, 'test')).toMatch(/pass 1/)
  writeFiles(raffle, files)
  expect(await npm(raffle, 'test')).toMatch(/pass 1/)

  const cluster = await TestCluster.start({
    program,
    cwd: raffle,
    data: join(raffle, '.ripstop'),
    env: { RIPSTOP_TOKEN: undefined },
  })
  onTestFinished(() => cluster.dispose())
  const authorization = `Bearer ${readFileSync(join(raffle, '.ripstop/admin-token'), 'utf8').trim()}`
  const post = (path, args) => cluster.post(`raffle/${path}`, args, { authorization })

  await cluster.mustRun('deploy', '.')
  expect(await cluster.mustRun('status')).toContain('raffle')
  expect((await post('actors/Buyer/first/buy', [3])).body).toBe(3)
  for (const [, line] of tutorial.matchAll(/^ripstop ((?:move-primary|fault) .*)$/gm)) {
    await cluster.mustRun(...line.split(' '))
    expect((await post('actors/Buyer/first/buy', [12])).status).toBe(422)
  }

  writeFiles(raffle, { 'app.ts': files['app.ts'].replace('> 10', '> 20').replace('1.0.0', '1.1.0') })
  await cluster.mustRun('pack', '.')
  await cluster.mustRun('deploy', 'raffle-1.1.0.ripstop', '--stable', '100ms')
  expect((await post('actors/Buyer/first/buy', [12])).body).toBe(15)
  await until(async () => (await post('services/Sales/total', [])).body === 15, 'the sales to be recorded')
})
