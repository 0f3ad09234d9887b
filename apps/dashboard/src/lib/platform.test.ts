import * as core from '@ripstop/core'
import { expect, test } from 'vitest'
import { DEFAULT_UPGRADE_POLICY, LATENCY_BOUNDS_MS, MAX_BUNDLE_BYTES } from './platform'

test("the dashboard's copies equal the platform's own values", () => {
  expect(DEFAULT_UPGRADE_POLICY).toEqual(core.DEFAULT_UPGRADE_POLICY)
  expect(LATENCY_BOUNDS_MS).toEqual(core.LATENCY_BOUNDS_MS)
  expect(MAX_BUNDLE_BYTES).toBe(core.DEFAULT_SETTINGS.maxBundleBytes)
})
