/** What was clicked, by the ids of its events, so that its details stay live. */
export type Selection = { kind: 'band' | 'hooks'; lane: string; ids: number[] } | { kind: 'markers'; ids: number[] }
