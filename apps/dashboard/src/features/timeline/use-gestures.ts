'use client'
import {
  useEffect,
  useEffectEvent,
  useLayoutEffect,
  useRef,
  useState,
  type ComponentProps,
  type RefObject,
} from 'react'
import type { Range, Viewport } from './view'

type Element = RefObject<HTMLElement | null>

/** A pointer that moves less than this is clicking. */
const DRAG_FROM_PX = 4

export function useWidth(element: Element): number {
  const [width, setWidth] = useState(0)
  useLayoutEffect(() => {
    const observed = element.current
    if (!observed) return
    setWidth(observed.clientWidth)
    const observer = new ResizeObserver(() => setWidth(observed.clientWidth))
    observer.observe(observed)
    return () => observer.disconnect()
  }, [element])
  return width
}

/** Drag or scroll sideways to pan, pinch or Ctrl+scroll to zoom, and keys for both. Gives the props for `surface`. */
export function usePanAndZoom(surface: Element, axis: Element, viewport: Viewport): ComponentProps<'div'> {
  const drag = useRef<{ x: number; range: Range }>(undefined)

  const onWheel = useEffectEvent((event: WheelEvent) => {
    const box = axis.current?.getBoundingClientRect()
    if (!box) return
    if (event.ctrlKey || event.metaKey) {
      const anchor = Math.max(0, (event.clientX - box.left) / box.width)
      viewport.zoom(Math.exp(Math.max(-50, Math.min(50, event.deltaY)) / 100), anchor)
    } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) viewport.pan(event.deltaX / box.width)
    else return
    event.preventDefault()
  })
  useEffect(() => {
    // React's own wheel listener is passive, so it cannot stop the browser from zooming the page.
    const element = surface.current
    const listener = (event: WheelEvent): void => onWheel(event)
    element?.addEventListener('wheel', listener, { passive: false })
    return () => element?.removeEventListener('wheel', listener)
  }, [surface])

  return {
    onPointerDown(event) {
      drag.current = { x: event.clientX, range: viewport.range }
    },
    onPointerMove(event) {
      if (event.buttons !== 1) drag.current = undefined
      if (!drag.current || !axis.current) return
      const { x, range } = drag.current
      const isDragging = event.currentTarget.hasPointerCapture(event.pointerId)
      if (!isDragging && Math.abs(event.clientX - x) < DRAG_FROM_PX) return
      // Capturing also keeps the release from clicking the mark under the pointer.
      event.currentTarget.setPointerCapture(event.pointerId)
      const shiftMs = ((x - event.clientX) / axis.current.clientWidth) * (range.to - range.from)
      viewport.show({ from: range.from + shiftMs, to: range.to + shiftMs })
    },
    onKeyDown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return
      if (event.key === 'ArrowLeft') viewport.pan(-0.2)
      else if (event.key === 'ArrowRight') viewport.pan(0.2)
      else if (event.key === '+' || event.key === '=') viewport.zoom(0.5)
      else if (event.key === '-') viewport.zoom(2)
      else return
      event.preventDefault()
    },
  }
}
