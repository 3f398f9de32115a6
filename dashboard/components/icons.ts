import { svg } from '../dom.ts';

const PATHS: Record<string, string> = {
  overview: 'M3 12h4l3-8 4 16 3-8h4',
  hosts: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M3 12h18M12 3c-5 5-5 13 0 18M12 3c5 5 5 13 0 18',
  pages: 'M6 3h8l5 5v13H6zM14 3v5h5M9.5 13h6M9.5 17h6',
  search: 'M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M16 16l5 5',
  media: 'M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9h.01',
  dead: 'M12 4 2.5 20h19zM12 10v4M12 17h.01',
  links: 'M10 7l2-2a4.5 4.5 0 0 1 7 7l-2 2M14 17l-2 2a4.5 4.5 0 0 1-7-7l2-2M4 4l3 3M17 17l3 3',
  workers: 'M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01',
  cycles: 'M20 12a8 8 0 0 1-14 5M4 12a8 8 0 0 1 14-5M19 3v5h-5M5 21v-5h5',
  blocks: 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M5.6 5.6l12.8 12.8',
  add: 'M12 5v14M5 12h14',
  download: 'M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14',
  pause: 'M9 5v14M15 5v14',
  resume: 'M7 5v14l12-7z',
  theme: 'M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5',
  key: 'M8 11a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M11.5 12.5 20 4M16 8l3 3',
};

export const icon = (name: string) =>
  svg('svg', { class: 'icon', viewBox: '0 0 24 24', 'aria-hidden': 'true' }, svg('path', { d: PATHS[name] }));
