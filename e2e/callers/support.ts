import { once } from 'node:events'
import { createServer as createHttpServer, type ServerResponse } from 'node:http'
import { connect, createServer, type AddressInfo, type Server, type Socket } from 'node:net'
import { fileURLToPath } from 'node:url'
import { onTestFinished } from 'vitest'
import { TestCluster } from '../process/harness.js'

/** A real `ripstop up` with the probe app deployed. */
export async function startProbeCluster(settings: Record<string, number> = {}): Promise<TestCluster> {
  const flags = Object.entries(settings).flatMap(([name, value]) => ['--set', `${name}=${value}`])
  const cluster = await TestCluster.start({ flags })
  await cluster.mustRun('deploy', fileURLToPath(new URL('probe-app.ts', import.meta.url)))
  return cluster
}

export async function listen(server: Server): Promise<string> {
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`
}

/** Holds every request until `release`, which keeps calls of `Tools.waitFor` in flight. */
export async function startLatch() {
  const held: ServerResponse[] = []
  const server = createHttpServer((_request, response) => held.push(response))
  onTestFinished(() => server.close().closeAllConnections())
  return {
    url: await listen(server),
    held,
    release: () => held.splice(0).forEach((response) => response.end('released')),
  }
}

/** A TCP proxy in front of a gateway, which a test can make lose replies, cut connections or refuse them. */
export async function startProxy(target: string) {
  const sockets = new Set<Socket>()
  const proxy = {
    url: '',
    connections: 0,
    writes: 0,
    isLosingReplies: false,
    isRefusing: false,
    cut: () => sockets.forEach((socket) => socket.destroy()),
  }
  const server = createServer({ noDelay: true }, (client) => {
    if (proxy.isRefusing) return void client.destroy()
    proxy.connections++
    const gateway = connect({ port: Number(new URL(target).port), host: '127.0.0.1', noDelay: true })
    client.on('data', () => proxy.writes++).pipe(gateway)
    gateway.on('data', (chunk) => proxy.isLosingReplies || client.write(chunk))
    for (const socket of [client, gateway]) {
      sockets.add(socket)
      socket.on('error', () => {})
      socket.on('close', () => {
        sockets.delete(socket)
        client.end()
        gateway.destroy()
      })
    }
  })
  proxy.url = await listen(server)
  onTestFinished(() => {
    server.close()
    proxy.cut()
  })
  return proxy
}
