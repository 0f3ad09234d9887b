'use client'
import { useState } from 'react'

/** A choice that this browser remembers. */
export function usePreference<Value extends string>(key: string, initial: Value): [Value, (value: Value) => void] {
  const [value, setValue] = useState(() => (localStorage.getItem(key) as Value | null) ?? initial)
  function save(next: Value): void {
    localStorage.setItem(key, next)
    setValue(next)
  }
  return [value, save]
}
