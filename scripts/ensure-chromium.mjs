// The browser tests use the Chromium on PATH. Without one, Playwright installs its own.
import { findChromium } from './lib/chromium.mjs'
import { run } from './lib/run.mjs'

if (!findChromium()) run('node_modules/@playwright/test/cli.js', 'install', 'chromium')
