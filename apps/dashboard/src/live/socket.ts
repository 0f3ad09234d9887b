import type { ClientToServerEvents, ServerToClientEvents, Topic } from '@ripstop/control/types'
import { io, type Socket } from 'socket.io-client'
import { Store } from '@/lib/store'
import { goToSignIn, queryClient } from './trpc'

export type Connection =
  { state: 'connecting' | 'live' } | { state: 'disconnected' | 'engineDown'; since: number; reason?: string }

export type FrameOf<Name extends Topic> = Parameters<ServerToClientEvents[Name]>[0]

interface Subscriber {
  topic: Topic
  onFrame: (frame: never) => void
  /** Frames flow from now on, and earlier ones may have been missed: time to load the history. */
  onSync?: () => void
}

const TOPICS: Topic[] = ['status', 'events', 'metrics', 'logs']
const RECONNECT_MS = 1_000

export const connection = new Store<Connection>({ state: 'connecting' })

const subscribers = new Set<Subscriber>()
let socket: Socket<ServerToClientEvents, ClientToServerEvents> | undefined

function subscribersOf(topic: Topic): Subscriber[] {
  return [...subscribers].filter((subscriber) => subscriber.topic === topic)
}

function join(subscriber: Subscriber): void {
  if (document.hidden) return
  socket?.emit('subscribe', subscriber.topic, () => subscribers.has(subscriber) && subscriber.onSync?.())
}

/** A hidden tab hears nothing, and so costs the cluster nothing. It catches up when it is shown. */
function followWhileVisible(): void {
  if (!socket?.connected) return
  if (document.hidden) for (const topic of TOPICS) socket.emit('unsubscribe', topic)
  else for (const subscriber of subscribers) join(subscriber)
}

function becomeLive(): void {
  const { state } = connection.get()
  connection.set({ state: 'live' })
  if (state === 'disconnected' || state === 'engineDown') void queryClient.invalidateQueries()
}

function open(): Socket<ServerToClientEvents, ClientToServerEvents> {
  const opened: Socket<ServerToClientEvents, ClientToServerEvents> = io({
    transports: ['websocket'],
    reconnectionDelay: RECONNECT_MS / 2,
    reconnectionDelayMax: 2 * RECONNECT_MS,
  })
  function lose(): void {
    if (connection.get().state !== 'disconnected') connection.set({ state: 'disconnected', since: Date.now() })
    // socket.io gives up when it was the server that ended or refused the connection.
    if (!opened.active) setTimeout(() => opened.connect(), RECONNECT_MS)
  }
  opened.on('connect', () => {
    becomeLive()
    followWhileVisible()
  })
  document.addEventListener('visibilitychange', followWhileVisible)
  opened.on('disconnect', lose)
  opened.on('connect_error', (error) => (error.message === 'unauthorized' ? goToSignIn() : lose()))
  opened.on('signedOut', goToSignIn)
  opened.on('engine', ({ isAvailable, reason }) => {
    if (isAvailable) becomeLive()
    else connection.set({ state: 'engineDown', since: Date.now(), reason })
  })
  opened.on('resync', (topic) => {
    for (const subscriber of subscribersOf(topic)) subscriber.onSync?.()
  })
  for (const topic of TOPICS) {
    opened.on(topic, (frame: unknown) => {
      for (const subscriber of subscribersOf(topic)) subscriber.onFrame(frame as never)
    })
  }
  return opened
}

/** Follows a topic across reconnects, while the tab is visible. The server sends it only while someone does. */
export function subscribe<Name extends Topic>(
  topic: Name,
  onFrame: (frame: FrameOf<Name>) => void,
  onSync?: () => void,
): () => void {
  const subscriber = { topic, onFrame, onSync }
  subscribers.add(subscriber)
  socket ??= open()
  if (socket.connected) join(subscriber)
  return () => {
    subscribers.delete(subscriber)
    if (socket?.connected && subscribersOf(topic).length === 0) socket.emit('unsubscribe', topic)
  }
}
