import { format, inspect } from 'node:util'
import type { RunningCluster } from '@ripstop/engine'
import { FIND_APP_FRAME, findAppFrame, releaseIn } from '../environment/releases.js'
import type { FromEngine } from './protocol.js'
import type { Vitals } from './vitals.js'

const LEVEL_OF = { log: 'info', info: 'info', debug: 'info', warn: 'warn', error: 'error' } as const

/** Turns what apps print or leave uncaught into log lines, and tells the supervisor who exits or spins. */
export function containApps(
  vitals: Vitals,
  log: RunningCluster['logFromApp'],
  post: (message: FromEngine) => void,
): void {
  for (const [method, level] of Object.entries(LEVEL_OF)) {
    console[method as keyof typeof LEVEL_OF] = (...values: unknown[]) =>
      log(findAppFrame()?.release ?? vitals.release, level, format(...values))
  }

  const onUncaught = (thrown: unknown): void => {
    const message = `Uncaught ${describe(thrown)}`
    const release = releaseIn(message)
    log(release, 'error', message)
    if (release === undefined) post({ type: 'strayError', message })
  }
  process.on('uncaughtException', onUncaught)
  process.on('unhandledRejection', onUncaught)

  Object.defineProperty(globalThis, FIND_APP_FRAME, { value: findAppFrame })

  // This runs inside process.exit, so the caller is on the stack.
  process.on('exit', (code) => {
    const frame = findAppFrame()
    const reason = `process.exit(${code}) was called ${frame?.place ?? 'in the engine'}`
    post({ type: 'exiting', crash: { reason, release: frame?.release ?? vitals.release } })
  })
}

/** A throw in the handler of uncaught errors would end the thread, and an app's getters can throw. */
function describe(thrown: unknown): string {
  try {
    return inspect(thrown)
  } catch {
    return 'value that cannot be described'
  }
}
