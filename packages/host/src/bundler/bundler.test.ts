import { join } from 'node:path'
import { RipstopError } from '@ripstop/core'
import { afterAll, describe, expect, test } from 'vitest'
import { makeTempFolder, removeFolder, writeFiles } from '../../../../e2e/process/harness.js'
import { bundleApp, describeBundle, evaluateBundle } from './index.js'

const root = makeTempFolder()
afterAll(() => removeFolder(root))
let count = 0
const project = (files) => writeFiles(join(root, String(count++)), files)
const describeApp = async (path) => describeBundle(await bundleApp(path))
const appWith = (top: string, method = 'return 1') => `import { defineActor, defineApp } from 'ripstop'
${top}
const A = defineActor({ name: 'A', methods: { go() { ${method} } } })
export default defineApp({ name: 'shop', version: '1.0.0', actors: [A] })
`
const goOf = (bundle: string) => (evaluateBundle(bundle, 'release-1/bundle.cjs').actors[0].methods as any).go

describe('the code hash', () => {
  const files = {
    'app.ts': appWith(`import { text } from './lib/text.js'\nimport old from 'old'`, 'return text + old'),
    'lib/text.ts': '/*! kept\n comment */\nexport const text = `two\nlines` + String.raw`raw\nlines`\n',
  }
  const dependency = { 'node_modules/old/index.js': 'module.exports = "old"\n' }
  const hashOf = async (path) => (await describeApp(path)).codeHash

  test('ignores where and how the files were saved', async () => {
    const plain = await hashOf(project({ ...files, ...dependency }))
    const windows = Object.entries({ ...files, ...dependency }).map(([name, text]) => [
      name,
      `\uFEFF${text.replaceAll('\n', '\r\n')}`,
    ])
    expect(await hashOf(project(Object.fromEntries(windows)))).toBe(plain)

    const outer = project({ ...dependency, 'tsconfig.json': '{ "compilerOptions": { "strict": true } }' })
    const deep = writeFiles(join(outer, 'my café', 'a b'), files)
    expect(await hashOf(deep)).toBe(plain)
    expect(await hashOf(join(deep, 'app.ts'))).toBe(plain)
    expect(describeBundle(await bundleApp(deep, { hasFullPaths: true })).codeHash).toBe(plain)

    const bundle = await bundleApp(deep)
    expect(bundle).not.toContain(root)
    expect(await hashOf(join(project({ packed: `\uFEFF${bundle.replaceAll('\n', '\r\n')}` }), 'packed'))).toBe(plain)
  })

  test('changes with the code, even that of a dependency', async () => {
    const changed = { 'node_modules/old/index.js': 'module.exports = "new"\n' }
    expect(await hashOf(project({ ...files, ...changed }))).not.toBe(await hashOf(project({ ...files, ...dependency })))
  })
})

describe('an evaluated bundle', () => {
  test('has its own module state each time', async () => {
    const bundle = await bundleApp(project({ 'app.ts': appWith('let calls = 0', 'return ++calls') }))
    const [first, second] = [goOf(bundle), goOf(bundle)]
    expect([first(), first(), second()]).toEqual([1, 2, 1])
  })

  test("uses the cluster's Ripstop, whatever the folder has installed", async () => {
    const folder = project({
      'app.ts': appWith(`import { RipstopError } from 'ripstop'`, 'return RipstopError'),
      'node_modules/ripstop/index.js': 'throw new Error("another copy")',
    })
    expect(goOf(await bundleApp(folder))()).toBe(RipstopError)
  })

  test('is strict, so a write to a frozen value throws', async () => {
    const bundle = await bundleApp(project({ 'app.ts': appWith('', '(Object.freeze({ a: 1 }) as any).a = 2') }))
    expect(goOf(bundle)).toThrow(TypeError)
  })

  test('may use Node, import.meta.url and await using', async () => {
    const top = `import { createRequire } from 'node:module'
      async function use() {
        const seen = [createRequire(import.meta.url)('node:path').sep]
        { await using _ = { async [Symbol.asyncDispose]() { seen.push('disposed') } } }
        return seen
      }`
    const bundle = await bundleApp(project({ 'app.ts': appWith(top, 'return use()') }))
    expect(await goOf(bundle)()).toEqual(['/', 'disposed'])
  })
})

test.each([
  ['a syntax error, its column in characters', appWith('const é = "é" +;'), /app\.ts:2:16: Unexpected ";"/],
  ['top-level await', appWith('await 1'), /app\.ts:2:1: An app cannot use top-level await/],
  ['a missing package', appWith(`import 'left-out'`), /app\.ts:2:8: Could not resolve "left-out"\. Install it/],
  ['the simulator', appWith(`import 'ripstop/testing'`), /but not ripstop\/testing/],
  ['no default export', appWith('').replace('export default', 'export const app ='), /no default export/],
  ['an empty file', '', /no default export/],
  ['a default export that is no app', 'export default 7', /defineApp/],
  ['a throw while loading', appWith('throw "no"'), /threw as it loaded: Error: no/],
  ['Latin-1', Buffer.from(appWith(`export const drink = 'café'`), 'latin1'), /app\.ts:2: This file is not UTF-8/],
  ['UTF-16', Buffer.from(`\uFEFF${appWith('')}`, 'utf16le'), /Save it as UTF-8/],
])('refuses %s', async (_, source, message) => {
  await expect(describeApp(project({ 'app.ts': source }))).rejects.toMatchObject({
    code: 'invalidApp',
    message: expect.stringMatching(message),
  })
})

test('names a path that holds no app', async () => {
  await expect(bundleApp(join(root, 'nowhere'))).rejects.toThrow(/no file or folder at .*nowhere/)
  await expect(bundleApp(project({ 'index.ts': '' }))).rejects.toThrow(/has no app\.ts/)
})

test('refuses a newer format, and text that is no bundle', async () => {
  const bundle = await bundleApp(project({ 'app.ts': appWith('') }))
  expect(() => describeBundle(bundle.replace('format 1', 'format 2'))).toThrow(/has format 2.*up to format 1/)
  expect(() => describeBundle(appWith(''))).toThrow(/not a Ripstop bundle/)
})
