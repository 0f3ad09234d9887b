import { fileURLToPath } from 'node:url'

/** The checkout or the installed package. This code runs from its dist/server. */
export const PACKAGE_ROOT = fileURLToPath(new URL('../..', import.meta.url))
