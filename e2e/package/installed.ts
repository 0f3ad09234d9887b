import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { counterApp } from '../process/counter-app.js'
import { mustRun, ROOT, run, TestCluster, writeFiles } from '../process/harness.js'

/** Without the settings that the `npm test` around us has exported, which point at the checkout. */
export const NPM_ENV = Object.fromEntries(
  Object.keys(process.env)
    .filter((name) => /^(npm_(?!config_)|npm_config_(local_prefix|prefix)$|NODE_ENV$|NODE_PATH$)/.test(name))
    .map((name) => [name, undefined]),
)

export function npm(cwd: string, ...args: string[]): Promise<string> {
  return mustRun(['npm', '--no-audit', '--no-fund', '--prefer-offline', ...args], { cwd, env: NPM_ENV })
}

/** Makes `project` a user's project that depends on `source`, a tarball or a git URL. */
export async function installInto(project: string, source: string): Promise<void> {
  const { devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'))
  writeFiles(project, { 'package.json': '{ "private": true, "type": "module" }' })
  await npm(project, 'install', source, ...['typescript', '@types/node'].map((n) => `${n}@${devDependencies[n]}`))
}

export function programIn(project: string): string[] {
  return [join(project, 'node_modules/.bin/ripstop')]
}

export async function expectToServe(project: string): Promise<void> {
  expect(await mustRun(['npx', '--no', '--', 'ripstop', '--version'], { cwd: project, env: NPM_ENV })).toMatch(/^\d/)
  const cluster = await TestCluster.start({ program: programIn(project), cwd: project, hasDemo: true })
  try {
    const signIn = await fetch(cluster.signInUrl, { redirect: 'manual' })
    const headers = { cookie: signIn.headers.getSetCookie()[0]!.split(';')[0]! }
    const page = await fetch(cluster.url, { headers, redirect: 'error' })
    const html = await page.text()
    expect([page.status, html]).toEqual([200, expect.stringContaining('Ripstop')])
    const assets = [...html.matchAll(/(?:src|href)="(\/_next\/static\/[^"]+)"/g)]
    expect(assets).not.toHaveLength(0)
    for (const [, path] of assets) expect([path, (await fetch(cluster.url + path)).status]).toEqual([path, 200])

    await cluster.mustRun('deploy', cluster.writeApp(counterApp('1.0.0')))
    expect((await cluster.post('counts/actors/Counter/a/add', [2])).body).toBe(2)
    expect((await cluster.status()).apps.map(({ name }) => name).sort()).toEqual(['counts', 'shop'])
  } finally {
    await cluster.dispose()
  }
}

const CONSUMER = `import { RipstopError } from 'ripstop'
import { connect } from 'ripstop/client'
import { createPolicy } from 'ripstop/resilience'
import { simulate } from 'ripstop/testing'
import type app from './app.js'

export async function use(): Promise<number> {
  const counter = connect<typeof app>({ url: 'http://localhost', token: 't', app: 'counts' }).actor('Counter', 'a')
  // @ts-expect-error The argument is a number.
  await counter.add('one')
  return counter.add(1)
}
console.log([RipstopError, connect, createPolicy, simulate].map((value) => typeof value).join())
`

/** With the package's own declarations checked too, so that one which names a missing package fails. */
export async function expectToTypeCheck(project: string): Promise<void> {
  const compilerOptions = { strict: true, module: 'NodeNext', target: 'ES2023', types: ['node'], rootDir: '.' }
  const folder = writeFiles(join(project, 'consumer'), {
    'tsconfig.json': JSON.stringify({ compilerOptions }),
    'app.ts': counterApp('1.0.0'),
    'use.ts': CONSUMER,
  })
  expect(await run([join(project, 'node_modules/.bin/tsc')], { cwd: folder })).toMatchObject({ code: 0, stdout: '' })
  expect(await mustRun([process.execPath, 'use.js'], { cwd: folder })).toBe('function,function,function,function\n')
}
