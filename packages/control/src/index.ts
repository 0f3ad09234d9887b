export { startControlPlane } from './control-plane.js'
export type { ControlPlane, ControlPlaneOptions } from './control-plane.js'
export type * from './types.js'
