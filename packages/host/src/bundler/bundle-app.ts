import { isUtf8 } from 'node:buffer'
import { readFile, realpath, stat } from 'node:fs/promises'
import { dirname, join, relative, resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { RipstopError } from '@ripstop/core'
import type { BuildFailure, Message, Plugin } from 'esbuild'
import { checkFormat, HEADER, isBundle } from './format.js'

export interface BundleOptions {
  /** Puts the sources' full paths in the source map, which an editor needs to bind breakpoints. */
  hasFullPaths?: boolean
}

const ENTRY_NAMES = ['app.ts', 'app.mts', 'app.js', 'app.mjs']
const MAX_ERRORS_SHOWN = 5
const OWN_SOURCE = /^(?!.*[\\/]node_modules[\\/]).*\.([cm]?[jt]sx?|json)$/
const NOT_UTF8 = 'This file is not UTF-8 text. Save it as UTF-8.'

// Modules are strict, and must stay so as CommonJS: sloppy code would ignore a write to a frozen value.
const BANNER = `${HEADER}
"use strict";
var __ripstopModuleUrl = require("node:url").pathToFileURL(__filename).href;`

/** The cluster supplies its own copy of Ripstop, so an app needs none, and `instanceof` holds across the two. */
const ripstopIsExternal: Plugin = {
  name: 'ripstop',
  setup(build) {
    build.onResolve({ filter: /^ripstop(\/|$)/ }, ({ path }) =>
      /^ripstop(\/client|\/resilience)?$/.test(path)
        ? { path, external: true }
        : { errors: [{ text: `An app may import ripstop, ripstop/client and ripstop/resilience, but not ${path}` }] },
    )
  },
}

/** Takes a folder with an `app.ts`, a source file, or a file that is a bundle already. */
export async function bundleApp(path: string, options?: BundleOptions): Promise<string> {
  return (await traceApp(path, options)).bundle
}

/** As `bundleApp`, and also gives the full path of every file that went in. */
export async function traceApp(
  path: string,
  options: BundleOptions = {},
): Promise<{ bundle: string; files: string[] }> {
  const entry = await findEntry(path)
  const text = await readFile(entry, 'utf8')
  if (isBundle(text)) {
    checkFormat(text)
    return { bundle: text, files: [entry] }
  }

  const folder = dirname(entry)
  const { build } = await import('esbuild')
  const { outputFiles, metafile } = await build({
    entryPoints: [entry],
    absWorkingDir: folder,
    bundle: true,
    format: 'cjs',
    platform: 'node',
    target: 'node20',
    keepNames: true,
    legalComments: 'none', // They travel in the source map, and esbuild indents them differently after a BOM.
    sourcemap: 'inline',
    sourceRoot: options.hasFullPaths ? `${pathToFileURL(folder).href}/` : undefined,
    banner: { js: BANNER },
    define: { 'import.meta.url': '__ripstopModuleUrl' },
    plugins: [ripstopIsExternal],
    metafile: true,
    write: false,
    logLevel: 'silent',
  }).catch((error: Partial<BuildFailure>) => {
    if (!error.errors?.length) throw error
    const shown = error.errors.slice(0, MAX_ERRORS_SHOWN).map((message) => explain(message, folder))
    throw new RipstopError('invalidApp', shown.join('\n'))
  })

  const files = Object.keys(metafile.inputs).map((file) => resolve(folder, file))
  await Promise.all(files.filter((file) => OWN_SOURCE.test(file)).map(checkEncoding))

  // esbuild labels each module with its path. How far up a package lies must not change the code's hash.
  const bundle = outputFiles[0]!.text.replaceAll(
    /^(\/\/ | *(?:async )?")((?:\.\.\/)+)([^"\n]+)/gm,
    (label, start: string, ascent: string, file: string) => (ascent + file in metafile.inputs ? start + file : label),
  )
  return { bundle, files }
}

/** esbuild would quietly turn each accent of a Latin-1 file into U+FFFD. */
async function checkEncoding(file: string): Promise<void> {
  const bytes = await readFile(file)
  if (isUtf8(bytes)) return
  const lines = bytes.toString().split('\n')
  const line = lines.findIndex((text) => text.includes('\uFFFD')) + 1
  throw new RipstopError('invalidApp', `${shortPath(file)}:${line}: ${NOT_UTF8}`)
}

function shortPath(file: string): string {
  const nearby = relative(process.cwd(), file)
  return nearby.startsWith('..') ? file : nearby
}

async function findEntry(path: string): Promise<string> {
  const kind = await stat(path).catch(() => undefined)
  if (!kind) throw new RipstopError('notFound', `There is no file or folder at ${resolve(path)}`)
  if (!kind.isDirectory()) return realpath(path)
  for (const name of ENTRY_NAMES) {
    const entry = await realpath(join(path, name)).catch(() => undefined)
    if (entry) return entry
  }
  throw new RipstopError(
    'invalidApp',
    `${resolve(path)} has no app.ts. Give the path of the app's main file, or start one with "ripstop init DIR".`,
  )
}

function explain({ text, location }: Message, folder: string): string {
  const reason = reword(text)
  if (!location) return reason
  // esbuild counts a column in bytes, and editors count it in characters.
  const before = Buffer.from(location.lineText)
    .subarray(0, location.column)
    .toString()
    .replace(/^\uFEFF/, '')
  const heading = `${shortPath(resolve(folder, location.file))}:${location.line}:${before.length + 1}: ${reason}`
  if (location.lineText.length > 200 || location.lineText.includes('\0')) return heading
  return `${heading}\n  ${location.lineText}\n  ${before.replaceAll(/[^\t]/g, ' ')}^`
}

function reword(text: string): string {
  if (text.startsWith('Top-level await')) {
    return 'An app cannot use top-level await. Move the work into a hook, such as create or onOpen.'
  }
  if (/^Could not resolve "[^./]/.test(text)) return `${text}. Install it in the app's folder with npm.`
  if (/^Unexpected "\\x(ff|fe)"/i.test(text)) return NOT_UTF8
  if (text.startsWith('No loader is configured for ".node"')) return `An app cannot include a native addon. ${text}`
  return text
}
