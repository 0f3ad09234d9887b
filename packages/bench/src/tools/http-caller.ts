import { once } from 'node:events'
import { connect, type Socket } from 'node:net'

/** One kept-alive connection with one request at a time. Node's own client costs more than the servers it would time. */
export class HttpCaller {
  private received = ''
  private pending?: { resolve(status: number): void; reject(error: Error): void }

  static async open(url: string, token: string): Promise<HttpCaller> {
    const { hostname, port, host } = new URL(url)
    const socket = connect({ host: hostname, port: Number(port), noDelay: true })
    await once(socket, 'connect')
    return new HttpCaller(socket, `Host: ${host}\r\nAuthorization: Bearer ${token}\r\n`)
  }

  private constructor(
    private readonly socket: Socket,
    private readonly headers: string,
  ) {
    socket.setEncoding('latin1').on('data', (text: string) => this.receive(text))
    socket.on('error', (error) => this.pending?.reject(error))
    socket.on('close', () => this.pending?.reject(new Error('The server closed the connection')))
  }

  /** Gives the status. The body is ASCII, and the reply must have a Content-Length. */
  post(path: string, body: string): Promise<number> {
    if (!this.isOpen) return Promise.reject(new Error('The server closed the connection'))
    this.socket.write(`POST ${path} HTTP/1.1\r\n${this.headers}Content-Length: ${body.length}\r\n\r\n${body}`, 'latin1')
    return new Promise((resolve, reject) => (this.pending = { resolve, reject }))
  }

  get isOpen(): boolean {
    return !this.socket.destroyed
  }

  close(): void {
    this.socket.destroy()
  }

  private receive(text: string): void {
    const reply = (this.received += text)
    const bodyAt = reply.indexOf('\r\n\r\n') + 4
    if (bodyAt < 4 || reply.length < bodyAt + Number(/content-length: (\d+)/i.exec(reply)?.[1] ?? 0)) return
    this.received = ''
    this.pending?.resolve(Number(reply.slice(9, 12)))
  }
}
