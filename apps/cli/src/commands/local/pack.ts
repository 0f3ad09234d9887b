import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { bundleApp, inspectBundle } from '@ripstop/host/bundler'
import { plain } from '../../terminal/text.js'

export async function pack(dir: string, flags: { out?: string; json?: boolean }): Promise<void> {
  const bundle = await bundleApp(dir)
  const { manifest, codeHash } = await inspectBundle(bundle)
  const { name, version } = manifest
  const file = flags.out ?? `${`${name}-${version}`.replaceAll(/[^\w.+-]/g, '_')}.ripstop`
  await mkdir(dirname(file), { recursive: true })
  await writeFile(file, bundle)

  const bytes = Buffer.byteLength(bundle)
  if (flags.json) console.log(JSON.stringify({ file: resolve(file), name, version, bytes, codeHash }))
  else console.log(plain(`Packed ${name} ${version} into ${file} (${Math.ceil(bytes / 1000)} kB)`))
}
