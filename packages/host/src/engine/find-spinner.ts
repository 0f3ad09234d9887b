import { type Profiler, Session } from 'node:inspector'
import { releaseIn } from '../environment/releases.js'

export interface Spinner {
  release: number
  functionName: string
}

const PROFILE_MS = 500
const GIVE_UP_MS = 5_000

/**
 * Profiles a stuck thread for a moment, and names the app code that it spends most time in. A profile, unlike one
 * stack trace, also catches a loop of awaits, and it runs no code in the thread.
 */
export function findSpinner(threadId: number): Promise<Spinner | undefined> {
  const session = new Session()
  const timers: NodeJS.Timeout[] = []
  return new Promise<Spinner | undefined>((resolve) => {
    const steps = ['Profiler.enable', 'Profiler.start', 'Profiler.stop']
    const send = (sessionId: string, id: number): void =>
      session.post('NodeWorker.sendMessageToWorker', { sessionId, message: JSON.stringify({ id, method: steps[id] }) })

    session.connect()
    session.on('NodeWorker.attachedToWorker', ({ params }) => {
      if (params.workerInfo.workerId === String(threadId)) send(params.sessionId, 0)
    })
    session.on('NodeWorker.receivedMessageFromWorker', ({ params }) => {
      const { id, result } = JSON.parse(params.message) as { id?: number; result?: { profile?: Profiler.Profile } }
      if (id === 0) send(params.sessionId, 1)
      else if (id === 1) timers.push(setTimeout(send, PROFILE_MS, params.sessionId, 2))
      else if (id === 2) resolve(result?.profile && busiestAppCode(result.profile))
    })
    session.post('NodeWorker.enable', { waitForDebuggerOnStart: false })
    timers.push(setTimeout(() => resolve(undefined), GIVE_UP_MS))
  }).finally(() => {
    timers.forEach(clearTimeout)
    session.disconnect()
  })
}

/** Each sample is charged to the innermost app function on its stack. */
function busiestAppCode({ nodes }: Profiler.Profile): Spinner | undefined {
  const byId = new Map(nodes.map((node) => [node.id, node]))
  const tallies: { spinner: Spinner; hits: number }[] = []
  const pending: [Profiler.ProfileNode, (typeof tallies)[number] | undefined][] = [[nodes[0]!, undefined]]
  for (const [{ callFrame, hitCount = 0, children = [] }, inherited] of pending) {
    const release = releaseIn(callFrame.url)
    let tally = inherited
    if (release !== undefined) {
      tally = { spinner: { release, functionName: callFrame.functionName }, hits: 0 }
      tallies.push(tally)
    }
    if (tally) tally.hits += hitCount
    for (const child of children) pending.push([byId.get(child)!, tally])
  }
  return tallies.sort((a, b) => b.hits - a.hits)[0]?.spinner
}
