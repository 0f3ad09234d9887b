import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

const SOURCE_OF = {
  ripstop: 'sdk',
  'ripstop/client': 'client',
  'ripstop/resilience': 'resilience',
  'ripstop/testing': 'simulation',
}
const SLOW = '**/*.slow.test.ts'

export default defineConfig(({ mode }) => ({
  resolve: {
    alias: [
      ...Object.entries(SOURCE_OF).map(([name, folder]) => ({
        find: new RegExp(`^${name}$`),
        replacement: fileURLToPath(new URL(`packages/${folder}/src/index.ts`, import.meta.url)),
      })),
      { find: /^@\//, replacement: fileURLToPath(new URL('apps/dashboard/src/', import.meta.url)) },
    ],
  },
  test: {
    include: [`{packages,apps,e2e}/${mode === 'slow' ? SLOW : '**/*.test.ts'}`],
    exclude: ['**/node_modules/**', '**/.next/**', 'e2e/browser/**', ...(mode === 'slow' ? [] : [SLOW])],
    // Only there to end a hang: no test asserts on elapsed time.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Many tests spend their time waiting for other processes, so no core is held back.
    maxWorkers: '100%',
  },
}))
