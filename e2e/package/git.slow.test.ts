// These take what is committed, not the working tree.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { afterAll, expect, test, vi } from 'vitest'
import { makeTempFolder, mustRun, removeFolder, ROOT, until } from '../process/harness.js'
import { expectToServe, expectToTypeCheck, installInto, NPM_ENV } from './installed.js'

const TIMEOUT_MS = 900_000
vi.setConfig({ testTimeout: TIMEOUT_MS })

const folder = makeTempFolder()
afterAll(() => removeFolder(folder))

test('on a fresh clone, npm start installs, builds and prints a sign-in link, and later builds nothing', async () => {
  const clone = join(folder, 'clone')
  await mustRun(['git', 'clone', '--quiet', ROOT, clone])

  const start = async (): Promise<string> => {
    const env = { ...process.env, ...NPM_ENV }
    const npm = spawn('npm', ['start', '--', '--port', '0', '--no-open'], { cwd: clone, env, detached: true })
    let output = ''
    for (const stream of [npm.stdout, npm.stderr]) stream.on('data', (text) => (output += text))
    const closed = once(npm, 'close')
    try {
      await until(() => output.includes('Ctrl+C') || npm.exitCode !== null, 'npm start', TIMEOUT_MS)
      expect(output).toMatch(/Sign in +http/)
      const signIn = await fetch(/Sign in +(\S+)/.exec(output)[1], { redirect: 'manual' })
      expect(signIn.headers.getSetCookie()).toHaveLength(1)
    } finally {
      // To the whole group, as a terminal sends it.
      if (npm.exitCode === null) process.kill(-Number(npm.pid), 'SIGINT')
      await closed
    }
    return output
  }

  expect(await start()).toMatch(/Installing.*Building/s)
  expect(await start()).not.toMatch(/Installing|Building|cache miss/)
  expect(await mustRun(['git', 'status', '--porcelain'], { cwd: clone })).toBe('')
})

test('installed from a git URL, it serves, deploys and type-checks', async () => {
  const project = join(folder, 'project')
  await installInto(project, `git+${pathToFileURL(ROOT).href.replace(/\/$/, '')}`)
  await expectToServe(project)
  await expectToTypeCheck(project)
})
