import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { PACKAGE_ROOT } from '../package-root.js'

export interface BundledSample {
  id: string
  app: string
  version: string
  title: string
  description: string
  isDemo: boolean
  bundle(): Promise<string>
}

/** The sample apps, which the build has bundled. */
export async function loadSamples(): Promise<BundledSample[]> {
  const read = (name: string): Promise<string> => readFile(join(PACKAGE_ROOT, 'dist/samples', name), 'utf8')
  const catalog = JSON.parse(await read('catalog.json')) as Omit<BundledSample, 'bundle'>[]
  return catalog.map((sample) => ({ ...sample, bundle: () => read(`${sample.id}.ripstop`) }))
}
