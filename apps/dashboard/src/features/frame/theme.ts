export type Theme = 'system' | 'light' | 'dark'

export const THEME_KEY = 'ripstop.theme'

/** Runs before the first paint, so that a page never flashes in the other theme. */
export const APPLY_SAVED_THEME = `document.documentElement.dataset.theme = localStorage.getItem('${THEME_KEY}') ?? 'system'`
