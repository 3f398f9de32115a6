/** The reason of a cycle that `--deadline` closed. */
export const DEADLINE_PASSED = 'its deadline passed';
