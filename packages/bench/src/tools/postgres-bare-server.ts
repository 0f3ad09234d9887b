// The baseline on PostgreSQL: one prepared `UPDATE ... RETURNING` for each call, and nothing else.
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import pg from 'pg'

const [connectionString, connections] = process.argv.slice(2)
const pool = new pg.Pool({ connectionString, max: Number(connections) })
const text = 'update counters set count = count + $2 where id = $1 returning count'

const server = createServer((request, response) => {
  let body = ''
  request.setEncoding('utf8').on('data', (part: string) => (body += part))
  request.on('end', () => {
    const values = [request.url!.slice(1), (JSON.parse(body) as [number])[0]]
    void pool.query<{ count: string }>({ name: 'add', text, values }).then(({ rows }) => response.end(rows[0]!.count))
  })
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))
