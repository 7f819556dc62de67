import type { RefObject } from "preact";
import { useEffect } from "preact/hooks";

/** Calls `onResize` with the element's size in CSS pixels, initially and on every change. */
export function useSize(
  element: RefObject<HTMLElement | null>,
  onResize: (width: number, height: number) => void,
) {
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => {
      if (entry) onResize(entry.contentRect.width, entry.contentRect.height);
    });
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);
}
