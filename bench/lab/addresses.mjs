export const HOSTS_PER_SUBNET = 250;

/** Every host has a loopback address of its own, from 127.1.0.1 up. */
export function hostAddress(host) {
  const subnet = Math.floor(host / HOSTS_PER_SUBNET);
  return `127.${1 + (subnet >> 8)}.${subnet & 255}.${(host % HOSTS_PER_SUBNET) + 1}`;
}
