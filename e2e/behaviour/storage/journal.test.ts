import { systemClock } from '@ripstop/core'
import { expect, onTestFinished, test } from 'vitest'
import { DiskJournal } from '../../../packages/engine/src/storage/journal.js'
import { journalRecord, RecordType } from '../../../packages/engine/src/storage/records.js'
import { createDisk } from '../../../packages/host/src/environment/disk.js'
import { makeTempFolder, removeFolder, until } from '../../process/harness.js'

test('a journal notices that its disk has room again, though a checkpoint gave it a fresh segment meanwhile', async () => {
  const folder = makeTempFolder()
  onTestFinished(() => removeFolder(folder))
  const real = createDisk(folder, folder)
  let canGrow = false
  const open = async (path) => {
    const file = await real.open(path)
    const writeAndSync = file.writeAndSync.bind(file)
    file.writeAndSync = async (position, bytes) => {
      if (!canGrow && position > 0 && position >= (await file.size()) && path.endsWith('.log'))
        throw Object.assign(new Error('No space left'), { code: 'ENOSPC' })
      return writeAndSync(position, bytes)
    }
    return file
  }
  const failures = []
  const owner = { capture: () => [], fail: (error) => failures.push(error) }
  const journal = new DiskJournal({ ...real, open }, systemClock, 2_500, owner)
  await journal.recover()

  journal.append(journalRecord(RecordType.entry, 1, new Uint8Array(3_000)))
  await until(() => journal.isFull, 'the disk to be found full')
  await until(async () => (await real.list('log')).includes('00000002.checkpoint'), 'a checkpoint')
  canGrow = true
  await until(() => !journal.isFull, 'the room to be noticed', 10_000)
  expect(failures).toEqual([])
})
