#!/usr/bin/env node
// This file is CommonJS because loading an ES module starts the thread pool, whose size cannot change afterwards.
// Every node syncs its own log on that pool, and the default of four threads would make them queue.
process.env.UV_THREADPOOL_SIZE ??= '16'
process.env.NEXT_TELEMETRY_DISABLED = '1'

if (require('node:fs').existsSync(`${__dirname}/../dist/server/cli.js`)) {
  void import('../dist/server/cli.js')
} else {
  console.error('Ripstop is not built yet. Run "npm run build" in its folder.')
  process.exitCode = 1
}
