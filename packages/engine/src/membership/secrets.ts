import type { ClusterMap } from './cluster-map.js'

/** Blanking out a shorter text would garble messages, and show by the gaps what it is. */
const MIN_SECRET_LENGTH = 4

/** Blanks out the secrets of every stored release of an app, or of all apps, as they appear in text, JSON and URLs. */
export function redactSecrets(map: ClusterMap, app: string | undefined, text: string): string {
  for (const release of map.releases.values()) {
    if (app !== undefined && release.app !== app) continue
    for (const name in release.secrets) {
      const secret = release.secrets[name] as string
      if (secret.length < MIN_SECRET_LENGTH) continue
      for (const form of [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret.toWellFormed())]) {
        text = text.replaceAll(form, () => `[secret ${name}]`)
      }
    }
  }
  return text
}
