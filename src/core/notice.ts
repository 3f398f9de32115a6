/** Something that the user should know. The library prints nothing, and passes these to `onNotice`. */
export interface Notice {
  level: 'info' | 'warning';
  /** A stable name, such as `scope-widened` or `address-refused`. */
  code: string;
  message: string;
}

export type Notify = (notice: Notice) => void;
