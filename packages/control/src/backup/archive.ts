import { posix } from 'node:path'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { messageOf, RipstopError } from '@ripstop/core'
import { extract, pack } from 'tar-stream'
import { isBackupFile, MAX_FILE_BYTES } from './format.js'
import type { BackupFile } from './format.js'

/** Asks for the next file only once the reader has taken the last. */
export async function* packFiles(files: AsyncIterable<BackupFile>): AsyncGenerator<Uint8Array> {
  const archive = pack()
  const fill = async (): Promise<void> => {
    for await (const { name, bytes } of files) {
      const content = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength)
      await new Promise<void>((resolve, reject) => {
        archive.entry({ name, mode: 0o600 }, content, (error) => (error ? reject(error) : resolve()))
      })
    }
    archive.finalize()
  }
  fill().catch((error: Error) => archive.destroy(error))
  yield* archive as AsyncIterable<Uint8Array>
}

/** Gives only the files that a backup can have, by their base names, so an archive of a backup's folder works too. */
export async function* unpackFiles(bytes: AsyncIterable<Uint8Array>): AsyncGenerator<BackupFile> {
  const archive = extract()
  const source = Readable.from(bytes, { objectMode: false })
  source.on('error', (error) => archive.destroy(error)).pipe(archive as unknown as NodeJS.WritableStream)
  try {
    for await (const entry of archive) {
      const name = posix.basename(entry.header.name)
      if (entry.header.type !== 'file' || !isBackupFile(name)) entry.resume()
      else if (entry.header.size <= MAX_FILE_BYTES) yield { name, bytes: await buffer(entry as AsyncIterable<Buffer>) }
      else throw new RipstopError('tooLarge', `${name} is larger than a backup's file can be (${MAX_FILE_BYTES} bytes)`)
    }
  } catch (error) {
    if (error instanceof RipstopError) throw error
    throw new RipstopError('damaged', `The backup is cut short, or is not a tar archive: ${messageOf(error)}`)
  } finally {
    source.destroy()
  }
}
