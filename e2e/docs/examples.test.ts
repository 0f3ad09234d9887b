import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { makeTempFolder, removeFolder, ROOT, run, writeFiles } from '../process/harness.js'

const PAGES = ['README.md', ...readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)]
  .filter((page) => page.endsWith('.md') && existsSync(join(ROOT, page)))
  .map((page) => ({ page, text: readFileSync(join(ROOT, page), 'utf8') }))

/**
 * A file for each block, padded so that an error has the line that it has in the page. A block that begins with
 * `// NAME.ts` gets that name, and others of its page may import it.
 */
function examplesOf(page: string, text: string): [string, string][] {
  return [...text.matchAll(/^ *```ts\n(.*?)^ *```/gms)].map(({ 1: code, index }) => {
    const line = text.slice(0, index).split('\n').length
    const name = /^\/\/ (\S+\.ts)\n/.exec(code)?.[1] ?? `line-${line}.ts`
    return [`${page}/${name}`, '\n'.repeat(line) + code]
  })
}

test('every TypeScript example type-checks as a module of its own', async () => {
  const examples = PAGES.flatMap(({ page, text }) => examplesOf(page, text))
  expect(examples.length).toBeGreaterThan(20)
  const folder = writeFiles(makeTempFolder(), {
    ...Object.fromEntries(examples),
    'package.json': '{ "type": "module" }',
    'tsconfig.json': JSON.stringify({
      extends: join(ROOT, 'tsconfig.json'),
      compilerOptions: { moduleDetection: 'force' },
      include: [],
      files: examples.map(([file]) => file),
    }),
  })
  onTestFinished(() => removeFolder(folder))
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'))
  // Any example may import the sample shop as `./shop/app.js`.
  for (const page of new Set(examples.map(([file]) => dirname(file)))) {
    symlinkSync(join(ROOT, 'apps/samples/shop'), join(folder, page, 'shop'))
  }

  const tsc = await run([process.execPath, join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd: folder })
  expect(tsc).toEqual({ code: 0, stdout: '', stderr: '' })
})

test('every link between pages leads to a file, and to a heading of it', () => {
  const anchorOf = (heading: string) =>
    heading
      .toLowerCase()
      .replaceAll(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  const broken = PAGES.flatMap(({ page, text }) =>
    [...text.matchAll(/\]\((?!\w+:)([^)#\s]*)(?:#([^)]+))?\)/g)]
      .filter(([, path, anchor]) => {
        const file = path ? join(ROOT, dirname(page), path) : join(ROOT, page)
        if (!existsSync(file) || !anchor) return !existsSync(file)
        return ![...readFileSync(file, 'utf8').matchAll(/^#+ (.*)/gm)].some(([, title]) => anchorOf(title) === anchor)
      })
      .map(([link]) => `${page}: ${link}`),
  )
  expect(broken).toEqual([])
})
