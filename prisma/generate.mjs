// Writes the Prisma client into packages/control/src/generated.
import { execFileSync } from 'node:child_process'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'

const prisma = createRequire(import.meta.url).resolve('prisma/build/index.js')
const schema = fileURLToPath(new URL('schema.prisma', import.meta.url))

// Prisma downloads its native schema engine unless it is given one. Generating never runs it, so any executable will do.
execFileSync(process.execPath, [prisma, 'generate', '--no-hints', '--schema', schema], {
  stdio: 'inherit',
  env: { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: '1' },
})
