import { expect, test } from 'vitest'
import { huntPlantedBug, PLANTED_BUGS } from './planted-bugs.js'

test.each(PLANTED_BUGS)('a checker catches it: $name', { timeout: 900_000 }, async (bug) => {
  const report = await huntPlantedBug(bug, 2)
  expect(bug.caughtAs).toContain(report?.failure?.rule)
})
