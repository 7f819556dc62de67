const iconPaths = {
  orbit: "M20 12a8 8 0 1 1-2.6-5.9M20 4v4.5h-4.5M12 12h.01",
  directory: "M3.5 6h6l2 2.5h9V19h-17z",
  play: "M8 5v14l11-7z",
  pause: "M8 5v14M16 5v14",
  back: "M17 6v12l-8-6zM6 6v12",
  forward: "M7 6v12l8-6zM18 6v12",
  loop: "M17 3l3 3-3 3M20 6H8a4 4 0 0 0-4 4v1M7 21l-3-3 3-3M4 18h12a4 4 0 0 0 4-4v-1",
  traces: "M2 13h5l2.5-7 4 13 2.5-6h6",
  panel: "M4 7h9M17 7h3M4 17h3M11 17h9M15 4.5v5M9 14.5v5",
  save: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 19.5h14",
  upload: "M12 16V5M7.5 9 12 4.5 16.5 9M5 19.5h14",
  people:
    "M9 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM3 19c0-3 2.5-5 6-5s6 2 6 5M16 5.5a3 3 0 0 1 0 5.5M18 14.5c2 .8 3 2.3 3 4.5",
  remove: "M5 7h14M10 4h4M7 7l1 13h8l1-13M10.5 11v5M13.5 11v5",
  code: "M9 7l-5 5 5 5M15 7l5 5-5 5",
  close: "M6 6l12 12M18 6 6 18",
};

type IconName = keyof typeof iconPaths;

/** `path` is SVG path data in a 24 x 24 view box. */
export function PathIcon({ path }: { path: string }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={path} />
    </svg>
  );
}

export function Icon({ name }: { name: IconName }) {
  return <PathIcon path={iconPaths[name]} />;
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  onClick(): void;
  pressed?: boolean;
  primary?: boolean;
}

export function IconButton({ icon, label, onClick, pressed, primary }: IconButtonProps) {
  return (
    <button
      type="button"
      class={primary ? "icon-button primary" : "icon-button"}
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}
