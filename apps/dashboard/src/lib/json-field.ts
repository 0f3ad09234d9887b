/** Reads a form field that holds a JSON object, or nothing. The server checks the values. */
export function parseJsonObject<Value>(label: string, text: string): Record<string, Value> {
  let parsed: unknown
  try {
    parsed = JSON.parse(text.trim() || '{}')
  } catch (cause) {
    throw new Error(`${label} must be JSON, with names in double quotes. ${(cause as Error).message}`, { cause })
  }
  if (typeof parsed !== 'object' || parsed === null || Array.isArray(parsed)) {
    throw new Error(`${label} must be a JSON object, such as { "name": "value" }.`)
  }
  return parsed as Record<string, Value>
}
