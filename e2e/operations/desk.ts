import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type ClusterOptions, TestCluster } from '../process/harness.js'

export const DESK_APP = fileURLToPath(new URL('desk-app.ts', import.meta.url))

/** A real `ripstop up` with the desk app deployed. */
export async function startDesk(options?: ClusterOptions): Promise<TestCluster> {
  const cluster = await TestCluster.start(options)
  await cluster.mustRun('deploy', DESK_APP)
  return cluster
}

/** The files under `folder` that hold `text`. */
export function filesWith(folder: string, text: string): string[] {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => readFileSync(path).includes(text))
}
