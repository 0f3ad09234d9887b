import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { counterApp } from './counter-app.js'
import { makeTempFolder, removeFolder, until, writeFiles } from './harness.js'
import { test } from './scenario.js'

test('dev redeploys on save, keeps state, and outlives mistakes', async ({ start, expect, onTestFinished }) => {
  const folder = makeTempFolder()
  onTestFinished(() => removeFolder(folder))
  const source = counterApp('1.0.0', { top: `import { step } from './lib/step.js'`, onAdd: 'by *= step()' })
  writeFiles(folder, { 'app.ts': source, 'lib/step.ts': 'export const step = () => 1' })
  const cluster = await start({ command: ['dev', folder] })
  const add = async (id, by) => (await cluster.post(`counts/actors/Counter/${id}/add`, [by])).body
  let probes = 0
  const stepBecomes = (step) => until(async () => (await add(`probe${probes++}`, 1)) === step, `a step of ${step}`)
  const file = join(folder, 'lib/step.ts')

  await stepBecomes(1)
  await add('kept', 5)

  writeFileSync(`${file}.swap`, 'export const step = () => 2')
  renameSync(`${file}.swap`, file)
  await stepBecomes(2)

  writeFileSync(file, '\nexport const step = () => ;')
  await until(() => cluster.output.includes('lib/step.ts:2:27: Unexpected ";"'), 'the syntax error')
  await stepBecomes(2)

  writeFileSync(file, `export { step } from '../new/step.js'`)
  await until(() => cluster.output.includes('Could not resolve "../new/step.js"'), 'the missing file')
  writeFiles(folder, { 'new/step.ts': 'export const step = () => 3' })
  await stepBecomes(3)

  writeFiles(folder, { 'app.ts': counterApp('1.0.0', { hooks: `onOpen() { throw new Error('cannot open') },` }) })
  await until(() => cluster.output.includes(`${folder}/app.ts:17:`), "the hook's file and line")
  writeFiles(folder, { 'app.ts': source })
  await stepBecomes(3)

  expect(await add('kept', 0)).toBe(5)
})
