import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { DEFAULT_SETTINGS } from '@ripstop/core'
import { expect, test } from 'vitest'
import { ROOT } from '../process/harness.js'

const UNITS = { '': 1, KiB: 2 ** 10, MiB: 2 ** 20, ms: 1, s: 1_000, min: 60_000 }

test('the manual lists every setting with its real default', () => {
  const [, section] = /\n## Settings\n(.*?)\n## /s.exec(readFileSync(join(ROOT, 'docs/operations.md'), 'utf8'))
  const rows = [...section.matchAll(/^\| `(\w+)` +\| ([\d,]+) ?(\w*)/gm)]
  const listed = rows.map(([, name, digits, unit]) => [name, Number(digits.replaceAll(',', '')) * UNITS[unit]])
  expect(Object.fromEntries(listed)).toEqual(DEFAULT_SETTINGS)
})
