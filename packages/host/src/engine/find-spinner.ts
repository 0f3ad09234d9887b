import { type Profiler, type Runtime, Session } from 'node:inspector'
import { setTimeout as delay } from 'node:timers/promises'
import { type AppFrame, FIND_APP_FRAME, releaseIn } from '../environment/releases.js'

type Ask = <Result>(method: string, params?: object) => Promise<Result | undefined>

const PROFILE_MS = 500
/** A thread that is blocked in a system call cannot answer. */
const ANSWER_TIMEOUT_MS = 3_000

/** Names the app code that a stuck thread is running. The inspector can interrupt a thread in the midst of a loop. */
export async function findSpinner(threadId: number): Promise<AppFrame | undefined> {
  const session = new Session()
  session.connect()
  try {
    const ask = attach(session, threadId)
    const expression = `${FIND_APP_FRAME}()`
    const onStack = await ask<Runtime.EvaluateReturnType>('Runtime.evaluate', { expression, returnByValue: true })
    if (!onStack || onStack.result.value) return onStack?.result.value as AppFrame | undefined

    // A loop of awaits is interrupted between its steps, when the stack is empty. A profile still shows it.
    await ask('Profiler.enable')
    await ask('Profiler.start')
    await delay(PROFILE_MS)
    const stopped = await ask<Profiler.StopReturnType>('Profiler.stop')
    return stopped && busiestAppCode(stopped.profile)
  } finally {
    session.disconnect()
  }
}

/** Gives a function that sends the thread one request at a time, and resolves to undefined if it gets no answer. */
function attach(session: Session, threadId: number): Ask {
  const attached = new Promise<string>((resolve) => {
    session.on('NodeWorker.attachedToWorker', ({ params }) => {
      if (params.workerInfo.workerId === String(threadId)) resolve(params.sessionId)
    })
  })
  session.post('NodeWorker.enable', { waitForDebuggerOnStart: false })

  let lastId = 0
  return <Result>(method: string, params?: object) =>
    new Promise<Result | undefined>((resolve) => {
      const id = ++lastId
      setTimeout(resolve, ANSWER_TIMEOUT_MS, undefined).unref()
      session.on('NodeWorker.receivedMessageFromWorker', (notice) => {
        const answer = JSON.parse(notice.params.message) as { id?: number; result?: Result }
        if (answer.id === id) resolve(answer.result)
      })
      const message = JSON.stringify({ id, method, params })
      void attached.then((sessionId) => session.post('NodeWorker.sendMessageToWorker', { sessionId, message }))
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
