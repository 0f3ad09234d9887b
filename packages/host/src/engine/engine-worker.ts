// The entry of the engine's thread: the cluster, its gateway, and the far end of the supervisor's wire.
import { once } from 'node:events'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import { parentPort, workerData } from 'node:worker_threads'
import { encodeError, messageOf, RipstopError, systemClock } from '@ripstop/core'
import { createGateway, type RunningCluster } from '@ripstop/engine'
import { IS_LIVE_OVER, isLiveOver } from '../environment/memory.js'
import { createSharedEnvironment } from '../environment/real-environment.js'
import { containApps } from './contain-apps.js'
import type { EngineData, FromEngine, ToEngine } from './protocol.js'
import { trackSockets } from './sockets.js'
import { startCluster } from './start-cluster.js'
import { PULSE_MS, Vitals } from './vitals.js'

const LISTEN_BACKLOG = 4096

const data = workerData as EngineData
const cutSockets = trackSockets()
Object.defineProperty(globalThis, IS_LIVE_OVER, { value: isLiveOver })

function post(message: FromEngine): void {
  // The supervisor ends the thread when it hears any of these.
  if (message.type === 'startFailed' || message.type === 'exiting' || message.type === 'stopped') cutSockets()
  parentPort!.postMessage(message)
}
const failToStart = (error: unknown): void => post({ type: 'startFailed', error: encodeError(error) })

async function listen(): Promise<Server> {
  const { host, port } = data.gateway
  const server = createServer().listen({ host, port, backlog: LISTEN_BACKLOG })
  await once(server, 'listening').catch((error: NodeJS.ErrnoException) => {
    throw error.code === 'EADDRINUSE'
      ? new RipstopError('conflict', `The gateway's port ${port} is in use. Choose another with --gateway-port.`)
      : new RipstopError('invalidArgument', `The gateway cannot listen on ${host}, port ${port}: ${error.message}`)
  })
  return server
}

async function answer(cluster: RunningCluster, request: Extract<ToEngine, { type: 'request' }>): Promise<void> {
  const { id, method, input } = request
  try {
    post({ type: 'result', id, value: await cluster.api[method](input as never) })
  } catch (error) {
    post({ type: 'failure', id, error: encodeError(error) })
  }
}

async function main(): Promise<void> {
  const vitals = new Vitals(data.vitals)
  setInterval(vitals.beat, PULSE_MS)

  const earlyLogs: Parameters<RunningCluster['logFromApp']>[] = []
  let log: RunningCluster['logFromApp'] = (...line) => void earlyLogs.push(line)
  containApps(vitals, (...line) => log(...line), post)

  // The port comes first, so that one in use is found before any app runs. Until the gateway is there to answer,
  // callers are turned away as if nothing listened.
  const server = await listen()
  const turnAway = (socket: { destroy(): void }): void => socket.destroy()
  server.prependListener('connection', turnAway)

  let giveUp = failToStart
  const cluster = await startCluster(data, createSharedEnvironment(vitals.enter), (error) => giveUp(error))
  giveUp = (error) => post({ type: 'exiting', crash: { reason: messageOf(error) } })
  cluster.subscribe((batch) => post({ type: 'telemetry', batch }))
  log = (...line) => cluster.logFromApp(...line)
  for (const line of earlyLogs.splice(0)) log(...line)

  const gateway = createGateway(cluster.front, { clock: systemClock, allowedHosts: data.gateway.allowedHosts })
  gateway.attach(server)
  server.off('connection', turnAway)

  const stop = async (): Promise<void> => {
    const startedAt = performance.now()
    await gateway.drain()
    await cluster.stop(performance.now() - startedAt)
    server.close()
    gateway.close()
  }
  parentPort!.on('message', (message: ToEngine) => {
    if (message.type === 'request') void answer(cluster, message)
    else void stop().finally(() => post({ type: 'stopped' }))
  })
  post({ type: 'ready', gatewayPort: (server.address() as AddressInfo).port })
}

main().catch(failToStart)
