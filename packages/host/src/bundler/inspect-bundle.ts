import { Worker } from 'node:worker_threads'
import { decodeError, messageOf, RipstopError, type WireError } from '@ripstop/core'
import type { BundleDescription } from './evaluate-bundle.js'

export type InspectReply = { description: BundleDescription } | { error: WireError }

const INSPECT_TIMEOUT_MS = 10_000
const INSPECT_HEAP_MB = 1024

/** A bundle's top level may spin, exit or exhaust memory, so it first runs in a thread that can be thrown away. */
export function inspectBundle(bundle: string): Promise<BundleDescription> {
  const worker = new Worker(new URL('./inspect-worker.js', import.meta.url), {
    name: 'inspect',
    workerData: bundle,
    resourceLimits: { maxOldGenerationSizeMb: INSPECT_HEAP_MB },
    stdout: true,
    stderr: true,
  })
  let deadline: NodeJS.Timeout
  return new Promise<BundleDescription>((resolve, reject) => {
    const refuse = (reason: string): void =>
      reject(new RipstopError('invalidApp', `${reason}. Its top level should only define things; do work in hooks.`))
    deadline = setTimeout(refuse, INSPECT_TIMEOUT_MS, `The app did not load within ${INSPECT_TIMEOUT_MS / 1000} s`)
    worker.on('message', (reply: InspectReply) =>
      'error' in reply ? reject(decodeError(reply.error)) : resolve(reply.description),
    )
    worker.on('error', (error) => refuse(`The app failed as it loaded (${messageOf(error)})`))
    worker.on('exit', (code) => refuse(`The app called process.exit(${code}) as it loaded`))
  }).finally(() => {
    clearTimeout(deadline)
    void worker.terminate()
  })
}
