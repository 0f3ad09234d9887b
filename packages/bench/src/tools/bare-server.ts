// The baseline: the least that a Node server can do to add to a counter and sync it to three files before it replies.
import { writeSync } from 'node:fs'
import { open } from 'node:fs/promises'
import { createServer } from 'node:http'
import type { AddressInfo } from 'node:net'
import { join } from 'node:path'

const files = await Promise.all(['a', 'b', 'c'].map((name) => open(join(process.argv[2]!, name), 'a')))
const counts = new Map<string, number>()
let lines = ''
let waiting: (() => void)[] = []
let isFlushing = false

async function flush(): Promise<void> {
  while (waiting.length > 0) {
    const replies = waiting
    for (const file of files) writeSync(file.fd, lines)
    ;[lines, waiting] = ['', []]
    await Promise.all(files.map((file) => file.datasync()))
    for (const reply of replies) reply()
  }
  isFlushing = false
}

const server = createServer((request, response) => {
  let body = ''
  request.setEncoding('utf8').on('data', (text: string) => (body += text))
  request.on('end', () => {
    const id = request.url!
    const count = (counts.get(id) ?? 0) + (JSON.parse(body) as [number])[0]
    counts.set(id, count)
    lines += `${id} ${count}\n`
    waiting.push(() => response.end(String(count)))
    if (!isFlushing) setImmediate(() => void flush())
    isFlushing = true
  })
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`))
