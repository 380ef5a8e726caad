const EYE = "M2 12Q12 0 22 12Q12 24 2 12ZM9.5 12a2.5 2.5 0 1 0 5 0a2.5 2.5 0 1 0-5 0";
const RING = "M3 12a9 9 0 1 0 18 0a9 9 0 1 0-18 0";

/** Stroked paths in a box of 24, for both SVG and canvas. */
export const ICONS = {
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  fit: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  select: "M4 7V4h3M11 4h2M17 4h3v3M4 11v2M4 17v3h3M11 11l10 4-4 2-2 4Z",
  help: `${RING}M9.5 9.5a2.5 2.5 0 1 1 3.5 2.3q-1 .6-1 1.7M12 16.8v.1`,
  info: `${RING}M12 11v5M12 7.8v.1`,
  clock: `${RING}M12 7v5l3 2`,
  locate: "M6 12a6 6 0 1 0 12 0a6 6 0 1 0-12 0M12 2v4M12 18v4M2 12h4M18 12h4M12 12v.1",
  pause: "M9 5v14M15 5v14",
  play: "M8 5l11 7-11 7Z",
  lock: "M6 11h12v9H6ZM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  eye: EYE,
  hidden: `${EYE}M5 20L19 4`,
  closed: "M7 20V4h10v16M4 20h16M14 12v.5",
  open: "M18 20V4H7v16l6 2V6L7 4M4 20h3M16 20h5",
  person: "M6 8a4 4 0 1 0 8 0a4 4 0 1 0-8 0M3 21q0-6 7-6t7 6M19 8v6M16 11h6",
  move: "M12 3v18M3 12h18M9 6l3-3 3 3M9 18l3 3 3-3M6 9l-3 3 3 3M18 9l3 3-3 3",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  chevron: "M6 9l6 6 6-6",
  check: "M5 13l4 4L19 7",
};

export type IconName = keyof typeof ICONS;
