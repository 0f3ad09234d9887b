import { createHash } from 'node:crypto'
import { RipstopError } from '@ripstop/core'

// A bundle is one text file: a header line, CommonJS code, and a last line that holds its source map.

const FORMAT_VERSION = 1
export const HEADER = `// ripstop bundle, format ${FORMAT_VERSION}`
const ANY_HEADER = /^\uFEFF?\/\/ ripstop bundle, format (\d+)\r?\n/
const SOURCE_MAP = '\n//# sourceMappingURL=data:'

export function isBundle(text: string): boolean {
  return ANY_HEADER.test(text)
}

export function checkFormat(bundle: string): void {
  const version = ANY_HEADER.exec(bundle)?.[1]
  if (version === undefined) {
    throw new RipstopError('invalidApp', 'This is not a Ripstop bundle. Make one with "ripstop pack DIR".')
  }
  if (Number(version) > FORMAT_VERSION) {
    throw new RipstopError(
      'unsupportedFormat',
      `This bundle has format ${version}, and this release of Ripstop reads up to format ${FORMAT_VERSION}. ` +
        'Upgrade Ripstop, or pack the app with this release.',
    )
  }
}

/** Leaves out what depends on how the files were saved: the source map, line ends and repeats of "use strict". */
export function hashCode(bundle: string): string {
  const mapStart = bundle.lastIndexOf(SOURCE_MAP)
  const code = bundle
    .slice(bundle.indexOf('\n'), mapStart < 0 ? undefined : mapStart + 1)
    .replaceAll('\r\n', '\n')
    .replaceAll(/^ *"use strict";\n/gm, '')
  return createHash('sha256').update(code).digest('hex')
}
