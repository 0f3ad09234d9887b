import { expect, test } from 'vitest'
import { groupAlike, policyOf, problemsOf } from './health-tree'

const entity = (kind, id, ...reports) => ({ kind, id, state: 'error', reasons: [], children: [], reports })
const report = (source, property, description, state = 'error', since = 0) => ({
  source,
  property,
  description,
  state,
  since,
})
const idsByGroup = (...entities) =>
  [...groupAlike(problemsOf(entities)).values()].map((group) => group.map((each) => each.entity.id))

test('the partitions that miss one node are one problem, and a lost quorum comes before it', () => {
  const missing = (node) => report('System.Manager', 'Replicas', `It has 2 of 3 replicas up: none on ${node}`)
  expect(
    idsByGroup(
      entity('partition', 'a/S/0', missing('node-1')),
      entity('partition', 'b/S/0', missing('node-1')),
      entity('partition', 'a/S/1', missing('node-2')),
      entity('partition', 'a/S/2', report('System.Manager', 'Quorum', 'It waits', 'error', 9)),
    ),
  ).toEqual([['a/S/2'], ['a/S/0', 'b/S/0'], ['a/S/1']])
})

test('the alerts of one policy are one problem in each app', () => {
  const alert = (policy, node) =>
    report('System.Policies', `Policy ${policy}: breaker on ${node}`, `Open on ${node}`, 'warning')
  expect(
    idsByGroup(
      entity('app', 'a', alert('pay', 'node-0'), alert('pay', 'node-1'), alert('mail', 'node-0')),
      entity('app', 'b', alert('pay', 'node-0')),
    ),
  ).toEqual([['a', 'a'], ['a'], ['b']])
})

test('an app’s own report is never taken for a policy’s', () => {
  expect(policyOf(report('app', 'Policy pay: breaker', ''))).toBeUndefined()
})
