import type { ComponentChildren } from "preact";

interface SectionProps {
  title: string;
  /** Whether the section is initially collapsed. */
  collapsed?: boolean;
  children: ComponentChildren;
}

export function Section({ title, collapsed, children }: SectionProps) {
  return (
    <details class="section" open={!collapsed}>
      <summary>{title}</summary>
      <div class="stack">{children}</div>
    </details>
  );
}
