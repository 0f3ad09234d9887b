import { parentPort } from 'node:worker_threads'
import { runSeed, type SeedOptions } from './run-seed.js'

export interface SeedRequest extends SeedOptions {
  seed: number
}

parentPort?.on('message', ({ seed, ...options }: SeedRequest) => {
  // Stacks are costly, and a failure can be repeated with them.
  Error.stackTraceLimit = options.isTraced ? 20 : 0
  void runSeed(seed, options).then((report) => parentPort?.postMessage(report))
})
