import { existsSync } from 'node:fs'
import { mkdir, realpath, writeFile } from 'node:fs/promises'
import { basename, join, relative, resolve } from 'node:path'
import { RipstopError } from '@ripstop/core'
import { PACKAGE_ROOT } from '../../package-root.js'
import { note, printJson } from '../../terminal/output.js'
import { plain } from '../../terminal/text.js'
import { projectFiles } from './project-template.js'

export async function init(dir: string, flags: { json?: boolean }): Promise<void> {
  if (existsSync(join(dir, 'app.ts'))) {
    throw new RipstopError('conflict', `${resolve(dir)} already has an app.ts. Nothing was changed.`)
  }
  await mkdir(dir, { recursive: true })

  const name = appNameFor(basename(resolve(dir)))
  // The project links to the Ripstop that made it, so its types and its tests match the command that runs it.
  const ripstop = `file:${relative(await realpath(dir), PACKAGE_ROOT).replaceAll('\\', '/')}`
  for (const [file, text] of Object.entries(projectFiles(name, ripstop))) {
    const path = join(dir, file)
    if (existsSync(path)) note(`Kept the existing ${path}`)
    else await writeFile(path, text)
  }

  if (flags.json) return printJson({ name, folder: resolve(dir) }, 0)
  const cd = resolve(dir) === process.cwd() ? '' : `  cd ${/^[\w./-]+$/.test(dir) ? dir : shellQuoted(dir)}\n`
  console.log(
    plain(`Created the app ${name} in ${resolve(dir)}. Next:\n\n${cd}  npm install\n  npm test\n  npm run dev`),
  )
}

/** A name that suits both an app and an npm package. */
function appNameFor(folder: string): string {
  const words = folder.normalize('NFKD').replaceAll(/\p{M}/gu, '').toLowerCase()
  return /[a-z](?:[a-z0-9-]{0,38}[a-z0-9])?/.exec(words.replaceAll(/[^a-z0-9]+/g, '-'))?.[0] ?? 'app'
}

function shellQuoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`
}
