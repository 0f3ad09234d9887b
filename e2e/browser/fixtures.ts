import { join } from 'node:path'
import { test as base, expect, type Locator, type Page } from '@playwright/test'
import { ROOT, TestCluster, until } from '../process/harness.js'

export { expect }

export const LAB = join(ROOT, 'e2e/browser/lab-app.ts')
export const MARKUP = '<img src=x onerror="document.title=1">'

/** The browser logs these by itself for a request that is refused or cut off, which many tests bring about. */
const NETWORK_NOTICE = /^(Failed to load resource|WebSocket connection to)/

interface Fixtures {
  /** What is deployed before the test begins. */
  app: 'shop' | 'lab' | undefined
  cluster: TestCluster
  consoleErrors: string[]
}

async function isServing(cluster: TestCluster): Promise<boolean> {
  const partitions = (await cluster.status()).apps.flatMap(({ services }) =>
    services.flatMap(({ partitions }) => partitions),
  )
  return (
    partitions.length > 0 &&
    partitions.every(({ replicas }) => replicas.length > 0 && replicas.every(({ state }) => state === 'ready'))
  )
}

/** Each test gets a real cluster and a page that is signed in to it, and fails on any error in the page's code. */
export const test = base.extend<Fixtures>({
  app: [undefined, { option: true }],

  async cluster({ app }, use, testInfo) {
    const cluster = await TestCluster.start({ hasDemo: app === 'shop' })
    try {
      if (app === 'lab') await cluster.mustRun('deploy', LAB)
      if (app === 'shop') await until(() => isServing(cluster), 'the demo to be deployed')
      await use(cluster)
    } finally {
      if (testInfo.status !== testInfo.expectedStatus) await testInfo.attach('cluster', { body: cluster.output })
      await cluster.dispose()
    }
  },

  baseURL: ({ cluster }, use) => use(cluster.url),

  async consoleErrors({ context }, use) {
    const errors: string[] = []
    context.on('weberror', (thrown) => errors.push(String(thrown.error().stack)))
    context.on('console', (line) => line.type() === 'error' && errors.push(`${line.text()} ${line.location().url}`))
    await use(errors)
    expect(errors.filter((error) => !NETWORK_NOTICE.test(error))).toEqual([])
  },

  async page({ page, cluster, consoleErrors: _listening }, use) {
    await page.goto(cluster.signInUrl)
    await expect(heading(page)).toHaveText('Overview')
    await use(page)
  },
})

type Scope = Page | Locator

export const heading = (page: Page): Locator => page.getByRole('heading', { level: 1 })
export const dialog = (page: Page): Locator => page.getByRole('dialog')
export const card = (scope: Scope, name: string | RegExp): Locator => scope.getByRole('region', { name, exact: true })
export const button = (scope: Scope, name: string | RegExp): Locator => scope.getByRole('button', { name, exact: true })
export const link = (scope: Scope, name: string | RegExp): Locator => scope.getByRole('link', { name, exact: true })
export const field = (scope: Scope, label: string | RegExp): Locator => scope.getByLabel(label, { exact: true })

export function rows(scope: Scope, table: string, hasText?: string | RegExp): Locator {
  return scope.getByRole('table', { name: table, exact: true }).locator('tbody tr[data-index]').filter({ hasText })
}

/** The value of a headline figure. */
export function stat(page: Page, label: string): Locator {
  return page.locator(`dt:text-is("${label}") + dd`)
}

/** Goes to a page through the sidebar, without loading the document again. */
export async function visit(page: Page, name: string): Promise<void> {
  await link(page.getByRole('complementary'), new RegExp(`^${name}`)).click()
  await expect(heading(page)).toHaveText(name)
}

export async function choose(page: Page, menu: string, item: string): Promise<void> {
  await button(page, menu).click()
  await page.getByRole('menuitem', { name: item }).click()
}

/** Confirms an action that destroys data, and checks that it cannot be had without typing its name. */
export async function confirmByTyping(page: Page, name: string, action: string): Promise<void> {
  const typed = field(dialog(page), `Type ${name} to confirm`)
  await typed.fill(`not ${name}`)
  await expect(button(dialog(page), action)).toBeDisabled()
  await typed.fill(name)
  await button(dialog(page), action).click()
  await expect(dialog(page)).toBeHidden()
}

/** Submits the form that calls a method, and gives the place of its result. */
export async function callMethod(page: Page, method: string, args: unknown[] = []): Promise<Locator> {
  await field(page, 'Method').selectOption(method)
  await field(page, 'Arguments').fill(JSON.stringify(args))
  await button(page, 'Call').click()
  return page.getByRole('status', { name: 'Result' })
}
