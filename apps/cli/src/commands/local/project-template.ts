import manifest from '../../../../../package.json' with { type: 'json' }

const app = (name: string): string => `import { defineActor, defineApp } from 'ripstop'

// There is one Counter for each id. Its calls run one at a time, and its state is replicated before a call returns.
export const Counter = defineActor({
  name: 'Counter',
  state: { count: 0 },
  methods: {
    add(ctx, by: number) {
      return ctx.state.update('count', (count) => count + by)
    },
    get(ctx) {
      return ctx.state.get('count')
    },
  },
})

export default defineApp({ name: '${name}', version: '1.0.0', actors: [Counter] })
`

const TEST = `import assert from 'node:assert/strict'
import { test } from 'node:test'
import { simulate } from 'ripstop/testing'
import app, { Counter } from './app.js'

// The real engine runs here on a virtual clock, disk and network. The same seed replays the same faults.
test('no increment is lost or doubled while nodes fail', async () => {
  await simulate({ app, seed: 1 }, async (cluster) => {
    const counter = cluster.actor(Counter, 'a')
    cluster.chaos.start()
    for (let turn = 0; turn < 30; turn++) {
      await counter.add(1)
      await cluster.sleep(2_000)
    }
    await cluster.chaos.stop()
    assert.equal(await counter.get(), 30)
  })
})
`

const TSCONFIG = {
  compilerOptions: {
    target: 'ES2023',
    lib: ['ES2023', 'ESNext.Disposable'],
    module: 'NodeNext',
    types: ['node'],
    strict: true,
    skipLibCheck: true,
    noEmit: true,
  },
}

/** File name → text. `ripstop` is how the project depends on Ripstop. */
export function projectFiles(name: string, ripstop: string): Record<string, string> {
  const { tsx, typescript, '@types/node': nodeTypes } = manifest.devDependencies
  const project = {
    name,
    private: true,
    type: 'module',
    scripts: { dev: 'ripstop dev .', deploy: 'ripstop deploy .', test: 'tsc && tsx --test app.test.ts' },
    devDependencies: { '@types/node': nodeTypes, ripstop, tsx, typescript },
  }
  return {
    'app.ts': app(name),
    'app.test.ts': TEST,
    'package.json': `${JSON.stringify(project, null, 2)}\n`,
    'tsconfig.json': `${JSON.stringify(TSCONFIG, null, 2)}\n`,
    '.gitignore': 'node_modules/\n.ripstop/\n*.ripstop\n',
  }
}
