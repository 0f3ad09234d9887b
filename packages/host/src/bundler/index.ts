export { bundleApp, traceApp } from './bundle-app.js'
export { describeBundle, evaluateBundle, type BundleDescription } from './evaluate-bundle.js'
export { inspectBundle } from './inspect-bundle.js'
