import { once } from 'node:events'
import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import { pathToFileURL } from 'node:url'
import { WebSocket } from 'ws'
import { counterApp } from './counter-app.js'
import { makeTempFolder, removeFolder, until, writeFiles } from './harness.js'
import { test } from './scenario.js'

test.concurrent(
  'dev redeploys on save, keeps state, and outlives mistakes',
  async ({ start, expect, onTestFinished }) => {
    const folder = makeTempFolder()
    onTestFinished(() => removeFolder(folder))
    const source = counterApp('1.0.0', { top: `import { step } from './lib/step.js'`, onAdd: 'by *= step()' })
    writeFiles(folder, { 'app.ts': source, 'lib/step.ts': 'export const step = () => 1' })
    const cluster = await start({ command: ['dev', folder] })
    const add = async (id, by) => (await cluster.post(`counts/actors/Counter/${id}/add`, [by])).body
    let probes = 0
    const stepBecomes = (step) => until(async () => (await add(`probe${probes++}`, 1)) === step, `a step of ${step}`)
    const file = join(folder, 'lib/step.ts')

    await stepBecomes(1)
    await add('kept', 5)

    writeFileSync(`${file}.swap`, 'export const step = () => 2')
    renameSync(`${file}.swap`, file)
    await stepBecomes(2)

    writeFileSync(file, '\nexport const step = () => ;')
    await until(() => cluster.output.includes('lib/step.ts:2:27: Unexpected ";"'), 'the syntax error')
    await stepBecomes(2)

    writeFileSync(file, `export const step = () => {\n  throw new Error('no step')\n}`)
    await until(async () => (await add(`probe${probes++}`, 1)).error?.message === 'no step', 'the method to throw')
    await until(() => cluster.output.includes(`${file}:2:9`), "the method's file and line")

    writeFileSync(file, `// The same code, further down.\nexport const step = () => {\n  throw new Error('no step')\n}`)
    await until(
      async () => (await add(`probe${probes++}`, 1)) && cluster.output.includes(`${file}:3:9`),
      'its new line',
    )

    writeFileSync(file, `export { step } from '../new/step.js'`)
    await until(() => cluster.output.includes('Could not resolve "../new/step.js"'), 'the missing file')
    writeFiles(folder, { 'new/step.ts': 'export const step = () => 3' })
    await stepBecomes(3)

    const broken = counterApp('1.0.0', { hooks: `onOpen() { throw new Error('cannot open') },` })
    const line = broken.split('\n').findIndex((text) => text.includes('onOpen')) + 1
    writeFiles(folder, { 'app.ts': broken })
    await until(() => cluster.output.includes(`${folder}/app.ts:${line}:`), "the hook's file and line")
    const failedOpens = async () => (await cluster.query('logs', { search: 'cannot open', limit: 100 })).length
    await until(async () => (await failedOpens()) > 6, 'the hook to fail again on each replica')
    expect(cluster.output.split(`${folder}/app.ts:${line}:`)).toHaveLength(2)
    writeFiles(folder, { 'app.ts': source })
    await stepBecomes(3)

    expect(await add('kept', 0)).toBe(5)
    expect(cluster.output).not.toContain('dist/server')

    writeFiles(folder, { 'app.ts': source.replace('partitions: 3', 'partitions: 2') })
    await until(() => cluster.output.includes('run "ripstop remove APP --yes"'), 'the way to start afresh')
    await cluster.mustRun('remove', 'counts', '--yes')
    await stepBecomes(3)
    expect(await add('kept', 0)).toBe(0)
  },
)

test.concurrent(
  'a debugger finds the sources, and stops in a method for as long as it likes',
  async ({ start, expect, onTestFinished }) => {
    const folder = makeTempFolder()
    onTestFinished(() => removeFolder(folder))
    writeFiles(folder, { 'app.ts': counterApp('1.0.0', { onAdd: 'by += 100' }) })
    const cluster = await start({ command: ['dev', folder], flags: ['--inspect', '0'] })
    await until(() => cluster.output.includes('Deployed in'), 'the deploy')

    const socket = new WebSocket(/ws:\/\/127\S+/.exec(cluster.output)[0])
    onTestFinished(() => socket.close())
    const heard = []
    socket.on('message', (text: Buffer) => {
      const { method, params } = JSON.parse(text.toString())
      heard.push(method === 'NodeWorker.receivedMessageFromWorker' ? JSON.parse(params.message) : { method, params })
    })
    const hear = (name: string, isWanted = (_params) => true) =>
      until(() => heard.find(({ method, params }) => method === name && isWanted(params))?.params, name)
    await once(socket, 'open')
    socket.send(JSON.stringify({ id: 1, method: 'NodeWorker.enable', params: { waitForDebuggerOnStart: false } }))
    const { sessionId } = await hear('NodeWorker.attachedToWorker', ({ workerInfo }) => /engine/.test(workerInfo.title))
    const tell = (method: string, params?: object) => {
      const message = JSON.stringify({ id: 1, method, params })
      socket.send(JSON.stringify({ id: 2, method: 'NodeWorker.sendMessageToWorker', params: { sessionId, message } }))
    }

    // As an editor does it: the script's source map leads from the user's file to a line of the script.
    tell('Debugger.enable')
    const script = await hear('Debugger.scriptParsed', ({ url }) => url.endsWith('bundle.cjs'))
    const map = (await (await fetch(script.sourceMapURL)).json()) as any
    expect(new URL(map.sources[0], map.sourceRoot).href).toBe(pathToFileURL(join(folder, 'app.ts')).href)
    tell('Debugger.searchInContent', { scriptId: script.scriptId, query: 'by += 100' })
    const [{ lineNumber }] = await until(() => heard.find(({ result }) => result?.result)?.result.result, 'the line')
    tell('Debugger.setBreakpointByUrl', { url: script.url, lineNumber })
    await until(() => heard.some(({ result }) => result?.breakpointId), 'the breakpoint')

    const reply = cluster.post('counts/actors/Counter/a/add', [2])
    expect((await hear('Debugger.paused')).callFrames[0].functionName).toBe('add')
    // Longer than an app may spin, and than any lease.
    await delay(12_000)
    tell('Debugger.disable')
    expect(await reply).toEqual({ status: 200, body: 102 })
    expect(cluster.output).not.toMatch(/engine is restarting|is down/)
  },
)
