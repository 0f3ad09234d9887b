import type { Profiler, Runtime } from 'node:inspector'
import { setTimeout as delay } from 'node:timers/promises'
import { type AppFrame, FIND_APP_FRAME, releaseIn } from '../environment/releases.js'
import { inspectThread } from './thread-inspector.js'

const PROFILE_MS = 500

/** Names the app code that a stuck thread is running. */
export function findSpinner(threadId: number): Promise<AppFrame | undefined> {
  return inspectThread(threadId, async (ask) => {
    const expression = `${FIND_APP_FRAME}()`
    const onStack = await ask<Runtime.EvaluateReturnType>('Runtime.evaluate', { expression, returnByValue: true })
    if (!onStack || onStack.result.value) return onStack?.result.value as AppFrame | undefined

    // A loop of awaits is interrupted between its steps, when the stack is empty. A profile still shows it.
    await ask('Profiler.enable')
    await ask('Profiler.start')
    await delay(PROFILE_MS)
    const stopped = await ask<Profiler.StopReturnType>('Profiler.stop')
    return stopped && busiestAppCode(stopped.profile)
  })
}

/** Each sample is charged to the innermost app function on its stack. */
function busiestAppCode({ nodes }: Profiler.Profile): AppFrame | undefined {
  const byId = new Map(nodes.map((node) => [node.id, node]))
  const tallies: { frame: AppFrame; hits: number }[] = []
  const pending: [Profiler.ProfileNode, (typeof tallies)[number] | undefined][] = [[nodes[0]!, undefined]]
  for (const [{ callFrame, hitCount = 0, children = [] }, inherited] of pending) {
    const release = releaseIn(callFrame.url)
    let tally = inherited
    if (release !== undefined) {
      tally = { frame: { release, place: `at ${callFrame.functionName || '<anonymous>'}` }, hits: 0 }
      tallies.push(tally)
    }
    if (tally) tally.hits += hitCount
    for (const child of children) pending.push([byId.get(child)!, tally])
  }
  return tallies.sort((a, b) => b.hits - a.hits)[0]?.frame
}
