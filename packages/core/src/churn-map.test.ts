import fc from 'fast-check'
import { expect, test } from 'vitest'
import { ChurnMap } from './churn-map.js'

test('it agrees with a Map through many renewals', () => {
  const steps = fc.array(fc.tuple(fc.boolean(), fc.nat(20)), { minLength: 1_500, maxLength: 2_000 })
  const agrees = (list) => {
    const [map, model] = [new ChurnMap(), new Map()]
    for (const [index, [isSet, key]] of list.entries()) {
      for (const each of [map, model]) void (isSet ? each.set(key, index) : each.delete(key))
    }
    expect([map.size, ...map.values()]).toEqual([model.size, ...model.values()])
  }
  fc.assert(fc.property(steps, agrees), { seed: 1, numRuns: 20 })
})

test('an entry that is deleted during a walk is skipped, even across a renewal', () => {
  const map = new ChurnMap()
  for (let key = 0; key < 1_000; key++) map.set(key, key)
  const seen = []
  for (const value of map.values()) {
    seen.push(value)
    for (let key = 1; key < 999; key++) map.delete(key)
  }
  expect(seen).toEqual([0, 999])
})
