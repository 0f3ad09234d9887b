// Runs the built `ripstop` command as real processes. It depends on no test runner, so the browser tests and the
// benchmarks use it too.
import { type ChildProcess, spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import type { ClusterStatus, Operation } from '@ripstop/core'

export const ROOT = fileURLToPath(new URL('../..', import.meta.url))
export const RIPSTOP = [process.execPath, join(ROOT, 'bin/ripstop.js')]

export interface RunOptions {
  cwd?: string
  env?: Partial<NodeJS.ProcessEnv>
}

export interface Outcome {
  code: number | null
  stdout: string
  stderr: string
}

export interface ClusterOptions extends RunOptions {
  /** Added to the command line. */
  flags?: string[]
  hasDemo?: boolean
  /** In place of `RIPSTOP`, such as an installed copy or a wrapper that sets a limit. */
  program?: string[]
  /** In place of `up`, such as `['dev', folder]`. */
  command?: string[]
  /** In place of a folder that `dispose` removes. */
  data?: string
}

const children = new Set<ChildProcess>()
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')))

export function launch([file, ...args]: string[], { cwd, env }: RunOptions): { child: ChildProcess; outcome: Outcome } {
  const child = spawn(file!, args, { cwd, env: { ...process.env, ...env }, stdio: ['ignore', 'pipe', 'pipe'] })
  const outcome: Outcome = { code: null, stdout: '', stderr: '' }
  child.stdout.setEncoding('utf8').on('data', (text: string) => (outcome.stdout += text))
  child.stderr.setEncoding('utf8').on('data', (text: string) => (outcome.stderr += text))
  children.add(child)
  child.on('exit', (code) => {
    outcome.code = code
    children.delete(child)
  })
  return { child, outcome }
}

/** Runs a command to its end. */
export async function run(command: string[], options: RunOptions = {}): Promise<Outcome> {
  const { child, outcome } = launch(command, options)
  await once(child, 'close')
  return outcome
}

/** Gives the command's stdout, and throws with all of its output if it fails. */
export async function mustRun(command: string[], options: RunOptions = {}): Promise<string> {
  const { code, stdout, stderr } = await run(command, options)
  if (code !== 0) throw new Error(`${command.join(' ')} exited with ${code}\n${stdout}${stderr}`)
  return stdout
}

/** Polls until `check` gives something truthy. A throw counts as "not yet". */
export async function until<T>(check: () => T | Promise<T>, what: string, timeoutMs = 60_000): Promise<NonNullable<T>> {
  let cause: unknown
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await delay(50)) {
    try {
      const result = await check()
      if (result) return result
    } catch (error) {
      cause = error
    }
  }
  throw new Error(`Gave up waiting for ${what}`, { cause })
}

export function makeTempFolder(): string {
  return mkdtempSync(join(tmpdir(), 'ripstop-test-'))
}

export function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 })
}

/** Writes files by their paths in `folder`, and gives the folder. */
export function writeFiles(folder: string, files: Record<string, string | Uint8Array>): string {
  for (const [name, contents] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), contents)
  }
  return folder
}

/** Calls through a gateway. `path` follows `/apps/`, as in `shop/actors/Counter/a/add`. */
export async function post(
  { gatewayUrl, token }: { gatewayUrl: string; token: string },
  path: string,
  args: unknown[] = [],
  headers = {},
  signal?: AbortSignal,
): Promise<{ status: number; body: any }> {
  const response = await fetch(`${gatewayUrl}/apps/${path}`, {
    method: 'POST',
    body: JSON.stringify(args),
    headers: { authorization: `Bearer ${token}`, ...headers },
    signal,
  })
  return { status: response.status, body: await response.json() }
}

/** `ripstop up` on free ports and a temporary folder. It keeps its ports and its data through restarts. */
export class TestCluster {
  readonly folder = makeTempFolder()
  readonly data: string
  readonly token = randomUUID()
  url = ''
  gatewayUrl = ''
  signInUrl = ''
  private process!: ReturnType<typeof launch>
  private earlierOutput = ''

  static async start(options: ClusterOptions = {}): Promise<TestCluster> {
    const cluster = new TestCluster(options)
    try {
      await cluster.launch()
    } catch (error) {
      await cluster.dispose()
      throw error
    }
    return cluster
  }

  private constructor(private readonly options: ClusterOptions) {
    this.data = options.data ?? join(this.folder, 'data')
  }

  get pid(): number {
    return this.process.child.pid!
  }

  /** All that it has printed, through every restart. */
  get output(): string {
    return this.earlierOutput + this.process.outcome.stdout + this.process.outcome.stderr
  }

  /** Ends it with `kill -9`. */
  async kill(): Promise<void> {
    await this.stop('SIGKILL')
  }

  /** Gives the exit code. */
  async stop(signal: NodeJS.Signals = 'SIGTERM'): Promise<number | null> {
    const { child, outcome } = this.process
    if (children.has(child)) {
      child.kill(signal)
      await once(child, 'exit')
    }
    return outcome.code
  }

  /** Kills it first if it is running. */
  async restart(): Promise<void> {
    await this.kill()
    this.earlierOutput = this.output
    await this.launch()
  }

  async dispose(): Promise<void> {
    await this.kill()
    removeFolder(this.folder)
  }

  /** Runs a command that talks to this cluster. */
  cli(...args: string[]): Promise<Outcome> {
    return run([...(this.options.program ?? RIPSTOP), ...args], this.runOptions())
  }

  mustRun(...args: string[]): Promise<string> {
    return mustRun([...(this.options.program ?? RIPSTOP), ...args], this.runOptions())
  }

  /** Gives a new folder with this `app.ts`. */
  writeApp(source: string): string {
    return writeFiles(mkdtempSync(join(this.folder, 'app-')), { 'app.ts': source })
  }

  /** Runs a procedure that gives an operation, and waits for it to succeed. It is the CLI's way, without a process. */
  async perform(procedure: string, input: unknown): Promise<void> {
    const { id } = await this.mutate<Operation>(procedure, input)
    const ended = async (): Promise<Operation | undefined> => {
      const operation = await this.query<Operation>('operation', { id })
      return operation.state === 'running' ? undefined : operation
    }
    const { error } = await until(ended, `${procedure} ${JSON.stringify(input)}`)
    if (error) throw new Error(error)
  }

  status(): Promise<ClusterStatus> {
    return this.query('status')
  }

  query<T = any>(procedure: string, input?: unknown): Promise<T> {
    const search = input === undefined ? '' : `?input=${encodeURIComponent(JSON.stringify(input))}`
    return this.trpc(procedure + search, {})
  }

  mutate<T = any>(procedure: string, input?: unknown): Promise<T> {
    return this.trpc(procedure, { method: 'POST', body: JSON.stringify(input) })
  }

  post(path: string, args?: unknown[], headers?: object): ReturnType<typeof post> {
    return post(this, path, args, headers)
  }

  private async trpc<T>(path: string, init: RequestInit): Promise<T> {
    const headers = { authorization: `Bearer ${this.token}`, 'content-type': 'application/json' }
    const response = await fetch(`${this.url}/api/trpc/${path}`, { ...init, headers })
    const { result, error } = (await response.json()) as { result: { data: T }; error?: { message: string } }
    if (error) throw new Error(error.message)
    return result.data
  }

  private runOptions(): RunOptions {
    const { cwd = this.folder, env } = this.options
    return { cwd, env: { RIPSTOP_TOKEN: this.token, RIPSTOP_URL: this.url, ...env } }
  }

  private async launch(): Promise<void> {
    const { program = RIPSTOP, hasDemo, command = hasDemo ? ['up'] : ['up', '--no-demo'], flags = [] } = this.options
    const portOf = (url: string): string => (url ? new URL(url).port : '0')
    const ports = ['--port', portOf(this.url), '--gateway-port', portOf(this.gatewayUrl)]
    const line = [...program, ...command, ...ports, '--data', this.data, '--no-open', '--json', ...flags]
    const { child, outcome } = (this.process = launch(line, this.runOptions()))
    const readyLine = (): string | undefined => /^\{"url".*\n/m.exec(outcome.stdout)?.[0]
    await until(() => readyLine() ?? !children.has(child), 'the cluster to start').catch(() => {})
    const ready = readyLine()
    if (!ready) throw new Error(`The cluster did not start:\n${this.output}`)
    const { url, gatewayUrl, signInUrl } = JSON.parse(ready) as Pick<TestCluster, 'url' | 'gatewayUrl' | 'signInUrl'>
    Object.assign(this, { url, gatewayUrl, signInUrl })
  }
}
