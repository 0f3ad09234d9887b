import { randomBytes } from 'node:crypto'
import { getHeapStatistics } from 'node:v8'
import { resourceLimits } from 'node:worker_threads'
import { systemClock } from '@ripstop/core'
import type { Environment } from '@ripstop/engine'
import { evaluateBundle, inspectBundle } from '../bundler/index.js'
import { watchMemory } from './memory.js'
import { filenameOfRelease } from './releases.js'

/** What every part in this thread shares. Each adds a disk and a network. */
export type SharedEnvironment = Omit<Environment, 'disk' | 'network'>

export function createSharedEnvironment(enter: (release: number) => void): SharedEnvironment {
  const youngBytes = (resourceLimits.maxYoungGenerationSizeMb ?? 0) * 2 ** 20
  return {
    clock: systemClock,
    random: Math.random,
    secret: () => randomBytes(32).toString('base64url'),
    fetch,
    apps: {
      inspect: inspectBundle,
      load: (bundle, release) => evaluateBundle(bundle, filenameOfRelease(release)),
      enter,
    },
    isMemoryLow: watchMemory(getHeapStatistics().heap_size_limit - youngBytes),
  }
}
