// Runs real PostgreSQL servers in temporary folders. It depends on no test runner, so the benchmark uses it too.
import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { appendFileSync, chownSync, existsSync, readdirSync, writeFileSync } from 'node:fs'
import { type AddressInfo, createServer } from 'node:net'
import { delimiter, join } from 'node:path'
import { promisify } from 'node:util'
import pg from 'pg'
import { makeTempFolder, removeFolder, until } from '../process/harness.js'

export const PASSWORD = 'not-to-be-shown'
const DEBIAN = '/usr/lib/postgresql'

const BIN = [
  ...(process.env.PATH ?? '').split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).sort((a, b) => Number(b) - Number(a)) : []).map((version) =>
    join(DEBIAN, version, 'bin'),
  ),
].find((folder) => ['initdb', 'postgres', 'pg_basebackup'].every((tool) => existsSync(join(folder, tool))))

/** Whether the tests that need it can run. If not, it says so loudly, and in CI it throws. */
export function canRun(tests: string, isPossible = BIN !== undefined, need = 'PostgreSQL (initdb)'): boolean {
  if (isPossible) return true
  if (process.env.CI) throw new Error(`${tests} need ${need}, and CI skips nothing`)
  process.stderr.write(`\n${'!'.repeat(100)}\n!! SKIPPED: ${tests}, for want of ${need}\n${'!'.repeat(100)}\n\n`)
  return false
}

/** PostgreSQL refuses to run as root. */
function account(): { uid?: number; gid?: number } {
  const idOf = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }))
  return process.getuid?.() === 0 ? { uid: idOf('-u'), gid: idOf('-g') } : {}
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}

const running = new Set<TestPostgres>()
process.on('exit', () => running.forEach((server) => server.signal('SIGKILL')))

export class TestPostgres {
  private readonly folder = makeTempFolder()
  private readonly data = join(this.folder, 'data')
  private readonly account = account()
  private process?: ChildProcess
  private databases = 0
  log = ''

  /** `address` is one more to listen on, besides loopback. */
  static async start(address?: string): Promise<TestPostgres> {
    const server = new TestPostgres(await freePort())
    await server.tool('initdb', '-D', server.data, '-U', 'postgres', '-E', 'UTF8', '--locale=C', '--no-sync')
    const listen = ['127.0.0.1', address].filter(Boolean).join()
    appendFileSync(
      join(server.data, 'postgresql.conf'),
      `listen_addresses = '${listen}'\nunix_socket_directories = ''\nmax_connections = 200\n` +
        // A killed server leaves the other kinds behind.
        'dynamic_shared_memory_type = mmap\n',
    )
    writeFileSync(
      join(server.data, 'pg_hba.conf'),
      'host all,replication postgres 127.0.0.1/32 trust\nhost all all samenet scram-sha-256\n',
    )
    await server.launch()
    await server.query(`create role ripstop login password '${PASSWORD}'`)
    return server
  }

  private constructor(readonly port: number) {
    const { uid, gid } = this.account
    if (uid !== undefined) chownSync(this.folder, uid, gid!)
  }

  /** A new database, owned by a role with no special rights. */
  async createDatabase(): Promise<string> {
    const name = `test${++this.databases}`
    await this.query(`create database ${name} owner ripstop`)
    return name
  }

  url(database: string, hosts = `127.0.0.1:${this.port}`): string {
    return `postgres://ripstop:${PASSWORD}@${hosts}/${database}`
  }

  /** As the superuser. */
  async query<Row = any>(text: string, database = 'postgres'): Promise<Row[]> {
    const client = new pg.Client({ host: '127.0.0.1', port: this.port, user: 'postgres', database })
    client.on('error', () => {})
    await client.connect()
    try {
      return (await client.query(text)).rows as Row[]
    } finally {
      await client.end()
    }
  }

  async set(name: string, value: string): Promise<void> {
    await this.query(`alter system set ${name} = '${value}'`)
    await this.query('select pg_reload_conf()')
    await until(async () => (await this.query(`show ${name}`))[0][name] === value, `${name} to be ${value}`)
  }

  /** From then on, a commit waits for the standby. */
  async addStandby(): Promise<TestPostgres> {
    const standby = new TestPostgres(await freePort())
    const source = ['-h', '127.0.0.1', '-p', String(this.port), '-U', 'postgres']
    await standby.tool('pg_basebackup', ...source, '-D', standby.data, '-R', '--checkpoint=fast', '--no-sync')
    await standby.launch()
    await this.set('synchronous_standby_names', '*')
    const states = 'select sync_state from pg_stat_replication'
    await until(async () => (await this.query(states))[0]?.sync_state === 'sync', 'the standby to be synchronous')
    return standby
  }

  async promote(): Promise<void> {
    await this.query('select pg_promote()')
  }

  /** Sends a signal to the server and all its processes. */
  signal(name: NodeJS.Signals): void {
    const pid = this.process?.pid
    if (pid === undefined || !running.has(this)) return
    // Stopped first, so that it starts no more of them.
    process.kill(pid, 'SIGSTOP')
    for (const target of [...childrenOf(pid), pid]) {
      try {
        process.kill(target, name)
      } catch {
        // It has just ended.
      }
    }
  }

  /** Ends it with `kill -9`. */
  async kill(): Promise<void> {
    if (!running.has(this)) return
    this.signal('SIGKILL')
    await once(this.process!, 'close')
  }

  async launch(): Promise<void> {
    await until(async () => {
      // The first try after a kill may find that the old processes have not quite gone.
      if (!running.has(this)) this.spawn()
      return this.query('select 1')
    }, 'PostgreSQL to start').catch((cause: unknown) => {
      throw new Error(`PostgreSQL did not start:\n${this.log}`, { cause })
    })
  }

  async dispose(): Promise<void> {
    // An immediate shutdown, which unlike a kill frees its shared memory.
    if (running.has(this)) {
      this.signal('SIGCONT')
      this.process!.kill('SIGQUIT')
      await once(this.process!, 'close')
    }
    removeFolder(this.folder)
  }

  private spawn(): void {
    const args = ['-D', this.data, '-p', String(this.port)]
    const child = spawn(join(BIN!, 'postgres'), args, { ...this.account, cwd: this.folder, stdio: 'pipe' })
    child.stderr.setEncoding('utf8').on('data', (text: string) => (this.log += text))
    child.on('exit', () => running.delete(this))
    running.add(this)
    this.process = child
  }

  private async tool(name: string, ...args: string[]): Promise<void> {
    await promisify(execFile)(join(BIN!, name), args, { ...this.account, cwd: this.folder })
  }
}

function childrenOf(parent: number): number[] {
  const lines = execFileSync('ps', ['-A', '-o', 'pid=,ppid='], { encoding: 'utf8' }).trim().split('\n')
  return lines.map((line) => line.trim().split(/\s+/).map(Number)).flatMap(([pid, of]) => (of === parent ? [pid!] : []))
}
