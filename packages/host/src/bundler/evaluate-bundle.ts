import { isBuiltin, Module } from 'node:module'
import { resolve } from 'node:path'
import * as client from '@ripstop/client'
import { type AppManifest, encodeError, RipstopError } from '@ripstop/core'
import * as resilience from '@ripstop/resilience'
import * as sdk from '@ripstop/sdk'
import { checkFormat, hashCode } from './format.js'

export interface BundleDescription {
  manifest: AppManifest
  codeHash: string
}

interface CompilableModule extends Module {
  _compile(code: string, filename: string): void
}

const PROVIDED = new Map<string, unknown>([
  ['ripstop', sdk],
  ['ripstop/client', client],
  ['ripstop/resilience', resilience],
])

/** Node keeps a source map only while its module lives. */
const modules = new WeakMap<sdk.App, Module>()

/**
 * Runs the bundle's top level afresh. No file is read or written: `filename` only names the code, and stack traces
 * show the app's sources as lying beside it.
 */
export function evaluateBundle(bundle: string, filename: string): sdk.App {
  checkFormat(bundle)
  process.setSourceMapsEnabled(true)
  const path = resolve('/', filename)
  // Unlike node:vm, a Module applies source maps. Unlike import(), it can be collected.
  const module = new Module(path) as CompilableModule
  module.require = provide as Module['require']
  try {
    module._compile(bundle, path)
  } catch (error) {
    throw loadFailure(error, path)
  }

  const app: unknown = (module.exports as { default?: unknown } | null)?.default
  if (app === undefined) {
    throw new RipstopError(
      'invalidApp',
      'The app has no default export. End its main file with: export default defineApp({ name, version, ... })',
    )
  }
  sdk.describeApp(app)
  modules.set(app as sdk.App, module)
  return app as sdk.App
}

/** Runs the bundle's top level in this thread. */
export function describeBundle(bundle: string): BundleDescription {
  return { manifest: sdk.describeApp(evaluateBundle(bundle, 'app/bundle.cjs')), codeHash: hashCode(bundle) }
}

function provide(name: string): unknown {
  if (PROVIDED.has(name)) return PROVIDED.get(name)
  if (isBuiltin(name)) return process.getBuiltinModule(name)
  const message = `Cannot find module '${name}': a bundle holds only what the app imports by a fixed name`
  // Packages probe for optional dependencies by this code.
  throw Object.assign(new Error(message), { code: 'MODULE_NOT_FOUND' })
}

function loadFailure(error: unknown, path: string): RipstopError {
  const { name, message } = encodeError(error)
  const reason = error instanceof RipstopError ? message : `The app threw as it loaded: ${name}: ${message}`
  const place = firstSourcePlace(error instanceof Error ? (error.stack ?? '') : '', path)
  return new RipstopError('invalidApp', place ? `${place}: ${reason}` : reason)
}

/** The innermost frame in the app's own sources. Those come just before the frames of Node's loader. */
function firstSourcePlace(stack: string, path: string): string | undefined {
  const frames = stack.split('\n    at ').slice(1)
  const places = frames.map((frame) => /^(?:.*? \()?(.+?:\d+:\d+)\)?$/.exec(frame)?.[1] ?? '')
  const loader = places.findIndex((place) => place.startsWith('node:internal/modules/'))
  const folder = path.replace(/[^\\/]+$/, '')
  const above = loader < 0 ? places : places.slice(0, loader)
  const inFolder = above.find((place) => place.startsWith(folder) && !place.startsWith(path))
  return inFolder?.slice(folder.length) ?? (loader < 0 ? undefined : above.at(-1))
}
