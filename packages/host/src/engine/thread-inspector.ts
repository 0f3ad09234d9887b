import { Session } from 'node:inspector'

/** Sends the thread one request at a time, and resolves to undefined if it gets no answer. */
export type Ask = <Result>(method: string, params?: object) => Promise<Result | undefined>

/** A thread that is blocked in a system call cannot answer. */
const ANSWER_TIMEOUT_MS = 3_000

/** Talks to a worker through the inspector, which can interrupt it in the midst of a loop. */
export async function inspectThread<Result>(threadId: number, work: (ask: Ask) => Promise<Result>): Promise<Result> {
  const session = new Session()
  session.connect()
  try {
    return await work(attach(session, threadId))
  } finally {
    session.disconnect()
  }
}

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
