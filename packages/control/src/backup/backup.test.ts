import { execFileSync } from 'node:child_process'
import { createReadStream, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { setTimeout as delay } from 'node:timers/promises'
import { afterEach, beforeEach, expect, test } from 'vitest'
import { packFiles, readFiles, saveBackup, unpackFiles, verifyFolder } from './index.js'
import { backupFiles } from './take.js'

const CHUNKS = [[Buffer.alloc(200_000, 1), Buffer.from('second')], [], [Buffer.from('third')]]
const MANIFEST = {
  app: 'shop',
  version: '1.0.0',
  takenAt: 5,
  bundle: 'the cöde',
  parameters: { a: 1 },
  secretNames: ['KEY'],
  policyOverrides: {},
  partitions: CHUNKS.map((chunks, index) => ({
    service: 'Bank',
    index,
    uid: 'u',
    epoch: 1,
    sequence: 9,
    rows: chunks.length,
  })),
}
const take = (readBackup = async ({ partition, chunk }) => CHUNKS[partition][chunk] ?? null) =>
  backupFiles({ readBackup }, 'id', MANIFEST)
const contents = (folder) => readdirSync(folder).map((name) => [name, readFileSync(join(folder, name), 'latin1')])

let root, folder
beforeEach(async () => {
  root = mkdtempSync(join(tmpdir(), 'ripstop-backup-'))
  folder = join(root, 'backup')
  await saveBackup(folder, take())
})
afterEach(() => rmSync(root, { recursive: true }))

test('the folder and the archive hold the same, and the system tar converts between them', async () => {
  const backup = await verifyFolder(folder)
  expect(backup.summary).toMatchObject({ app: 'shop', partitions: 3, rows: 3, secretNames: ['KEY'] })
  const extracted = mkdtempSync(join(root, 'extracted-'))
  execFileSync('tar', ['-xf', '-', '-C', extracted], { input: await buffer(packFiles(readFiles(backup))) })
  expect(contents(extracted)).toEqual(contents(folder))

  writeFileSync(join(extracted, '.DS_Store'), 'litter')
  execFileSync('tar', ['-cf', join(root, 'again.tar'), '-C', root, extracted.slice(root.length + 1)])
  await saveBackup(join(root, 'again'), unpackFiles(createReadStream(join(root, 'again.tar'))))
  expect(contents(join(root, 'again'))).toEqual(contents(folder))
})

test('any file that is missing, cut short or changed is found and named', async () => {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name)
    const whole = readFileSync(path)
    const changed = Buffer.from(whole)
    changed[changed.length - 3] ^= 1
    for (const damage of [
      () => writeFileSync(path, changed),
      () => writeFileSync(path, whole.subarray(0, -4)),
      () => rmSync(path),
    ]) {
      damage()
      await expect(verifyFolder(folder)).rejects.toMatchObject({
        code: 'damaged',
        message: expect.stringContaining(name),
      })
    }
    writeFileSync(path, whole)
  }
})

test('an archive cut anywhere before the end of its last file is refused, and leaves nothing', async () => {
  const archive = await buffer(packFiles(take()))
  const target = join(root, 'cut')
  const end = archive.findLastIndex((byte) => byte !== 0)
  for (const length of [0, 100, 512, 1_024, 1_536, 100_000, ...Array.from({ length: 20 }, (_, n) => end - n * 256)]) {
    const saving = saveBackup(target, unpackFiles(Readable.from([archive.subarray(0, length)])))
    await expect(saving).rejects.toThrow(/cut short|incomplete|not a Ripstop backup/)
    expect(readdirSync(target)).toEqual([])
  }
})

test('another kind of file, and a newer format, are refused by name', async () => {
  const text = Readable.from([Buffer.from('not an archive\n'.repeat(100))])
  await expect(saveBackup(join(root, 'text'), unpackFiles(text))).rejects.toThrow(/not a tar archive/)
  writeFileSync(join(folder, 'backup.json'), '{"format":2}')
  await expect(verifyFolder(folder)).rejects.toMatchObject({ code: 'unsupportedFormat' })
})

test('a failure while taking it fails the archive', async () => {
  const failing = take(() => Promise.reject(new Error('the engine stopped')))
  await expect(buffer(packFiles(failing))).rejects.toThrow('the engine stopped')
})

test('a reader that stalls or leaves stops the reading of the cluster', async () => {
  let reads = 0
  const archive = packFiles(take(async () => (reads++, CHUNKS[0][0])))
  await archive.next()
  await delay(100)
  await archive.return(undefined)
  await delay(50)
  expect(reads).toBeLessThan(4)
})
