import { spawnSync } from 'node:child_process'

const NO_TELEMETRY = { NEXT_TELEMETRY_DISABLED: '1', TURBO_TELEMETRY_DISABLED: '1', CHECKPOINT_DISABLE: '1' }

/** Runs a Node script, and exits if it fails. Its output goes to stderr, since `npm pack` owns stdout. */
export function run(script, ...args) {
  const { status } = spawnSync(process.execPath, [script, ...args], {
    stdio: ['ignore', 2, 2],
    env: { ...process.env, ...NO_TELEMETRY },
  })
  if (status !== 0) process.exit(status ?? 1)
}
