import type { Server as HttpServer } from 'node:http'
import { hasCode, messageOf, repeat, systemClock } from '@ripstop/core'
import type { ClusterQueries, Timer } from '@ripstop/core'
import { Server } from 'socket.io'
import type { Socket } from 'socket.io'
import type { Access } from '../access/access.js'
import type { OriginGuard } from '../access/origin.js'
import { requireScope } from '../access/scopes.js'
import { toFailure } from '../api/failures.js'
import type { ClientToServerEvents, ServerToClientEvents, StatusFrame, Topic } from './protocol.js'
import { StatusFeed } from './status-feed.js'

const TOPICS: unknown[] = ['status', 'events', 'metrics', 'logs'] satisfies Topic[]
/** Frames that may wait for one socket. Past this it is skipped until it reads again. */
const MAX_QUEUED_FRAMES = 32
const MAX_MESSAGE_BYTES = 4_096
const CONNECT_TIMEOUT_MS = 10_000
/** Catches expired sign-ins, and tokens that were revoked through another node. */
const RECHECK_MS = 2_000

interface Watcher {
  queuedFrames: number
  /** Topics of which it lacks a frame. */
  behind: Set<Topic>
}

type WatcherSocket = Socket<ClientToServerEvents, ServerToClientEvents, Record<string, never>, Watcher>
type FeedTopic = Exclude<Topic, 'status'>
type Content<T extends FeedTopic> = Omit<Parameters<ServerToClientEvents[T]>[0], 'sequence'>

/** The live streams. A frame is encoded once, and only if its topic has a subscriber. */
export class Streams {
  readonly status: StatusFeed
  private readonly io: Server<ClientToServerEvents, ServerToClientEvents, Record<string, never>, Watcher>
  private readonly sequences = { events: 0, metrics: 0, logs: 0 }
  private readonly rechecks: Timer

  constructor(
    server: HttpServer,
    api: Pick<ClusterQueries, 'status'>,
    guard: OriginGuard,
    private readonly access: Access,
  ) {
    this.io = new Server(server, {
      serveClient: false,
      transports: ['websocket'],
      maxHttpBufferSize: MAX_MESSAGE_BYTES,
      connectTimeout: CONNECT_TIMEOUT_MS,
      allowRequest(request, decide) {
        try {
          guard.checkHost(request)
          guard.checkOrigin(request)
        } catch (error) {
          return decide(messageOf(error), false)
        }
        decide(null, true)
      },
    })
    this.io.use((socket, next) => void this.authorize(socket).then(() => next(), refuseWith(socket, next)))
    this.io.on('connection', (socket) => this.welcome(socket))
    this.status = new StatusFeed(api, () => this.subscribers('status').length > 0, {
      onFrame: (whole, partial) => this.sendStatus(whole, partial),
      onEngine: (state) => this.send(this.readyFor('status'), 'engine', state),
    })
    this.rechecks = repeat(systemClock, RECHECK_MS, () => void this.recheck())
  }

  publish<T extends FeedTopic>(topic: T, content: Content<T>): void {
    this.send(this.readyFor(topic), topic, { ...content, sequence: ++this.sequences[topic] })
  }

  async recheck(): Promise<void> {
    const check = (socket: WatcherSocket): Promise<void> =>
      this.authorize(socket).catch((error: unknown) => {
        if (!hasCode(error, 'unauthorized')) return
        socket.emit('signedOut')
        socket.disconnect(true)
      })
    await Promise.all([...this.io.sockets.sockets.values()].map(check))
  }

  /** Cuts the connections with no goodbye, since a client that gets one does not reconnect. */
  close(): void {
    this.rechecks.cancel()
    this.io.engine.close()
  }

  private async authorize({ request, handshake }: WatcherSocket): Promise<void> {
    const token: unknown = handshake.auth.token
    requireScope((await this.access.identify(request, typeof token === 'string' ? token : undefined)).token, 'read')
  }

  private welcome(socket: WatcherSocket): void {
    const watcher: Watcher = (socket.data = { queuedFrames: 0, behind: new Set() })
    socket.conn.on('packetCreate', () => watcher.queuedFrames++)
    socket.conn.on('drain', () => {
      watcher.queuedFrames = 0
      for (const topic of watcher.behind) {
        if (topic === 'status') continue
        watcher.behind.delete(topic)
        socket.emit('resync', topic)
      }
    })
    socket.on('subscribe', (topic, done) => {
      if (!TOPICS.includes(topic)) return
      void socket.join(topic)
      if (topic === 'status') {
        watcher.behind.add(topic)
        this.status.refresh()
      }
      if (typeof done === 'function') done()
    })
    socket.on('unsubscribe', (topic) => {
      if (TOPICS.includes(topic)) void socket.leave(topic)
    })
  }

  private sendStatus(whole: StatusFrame, partial = whole): void {
    const ready = this.readyFor('status')
    const current = ready.filter(({ data }) => !data.behind.has('status'))
    const behind = ready.filter(({ data }) => data.behind.delete('status'))
    this.send(current, 'status', partial)
    this.send(behind, 'status', whole)
  }

  private subscribers(topic: Topic): WatcherSocket[] {
    const { adapter, sockets } = this.io.sockets
    return [...(adapter.rooms.get(topic) ?? [])].flatMap((id) => sockets.get(id) ?? [])
  }

  /** The subscribers that can take a frame now. The others are marked as behind. */
  private readyFor(topic: Topic): WatcherSocket[] {
    return this.subscribers(topic).filter(({ data }) => {
      if (data.queuedFrames < MAX_QUEUED_FRAMES) return true
      data.behind.add(topic)
      return false
    })
  }

  private send(sockets: WatcherSocket[], event: keyof ServerToClientEvents, frame: object): void {
    // To socket.io, an empty list of rooms means everyone.
    if (sockets.length > 0) (this.io as Server).to(sockets.map(({ id }) => id)).emit(event, frame)
  }
}

function refuseWith(socket: WatcherSocket, next: (error: Error) => void): (error: unknown) => void {
  return (error) => {
    const failure = toFailure(error)
    // A client gives up for good on a refusal, but retries after a lost connection.
    if (failure.isTransient) socket.conn.close()
    else next(Object.assign(new Error(String(failure.code)), { data: failure }))
  }
}
