import { createServer } from 'node:http'
import { json } from 'node:stream/consumers'
import { listen } from '../callers/support.js'

/** An OTLP/HTTP collector that keeps the spans that it is sent. */
export async function startCollector() {
  const spans: any[] = []
  const server = createServer((request, response) => {
    void json(request).then(({ resourceSpans }: any) => {
      if (request.url === '/v1/traces') spans.push(...resourceSpans[0].scopeSpans[0].spans)
      response.end('{}')
    })
  })
  return { url: await listen(server), spans, close: () => server.close().closeAllConnections() }
}
