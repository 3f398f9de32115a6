import { requireProgram } from './programs.mjs';
import { freePort, makeCertificate, startThrowaway } from './throwaway.mjs';

/** Options: `password`, and `tls` (see the handle's `caFile`). It saves nothing, so a restart empties it. */
export async function startRedis({ tls = false, password } = {}) {
  const command = requireProgram('redis');
  return startThrowaway({ name: 'redis' }, async (directory) => {
    const port = await freePort();
    const { caFile, keyFile } = tls ? await makeCertificate(directory) : {};
    const settings = {
      bind: '127.0.0.1',
      port: tls ? 0 : port,
      save: '',
      ...(password && { requirepass: password }),
      ...(tls && { 'tls-port': port, 'tls-cert-file': caFile, 'tls-key-file': keyFile, 'tls-auth-clients': 'no' }),
    };
    const login = password ? `:${encodeURIComponent(password)}@` : '';
    return {
      command,
      args: Object.entries(settings).flatMap(([name, value]) => [`--${name}`, String(value)]),
      isReady: ({ log }) => /ready to accept connections/i.test(log()),
      details: { url: `${tls ? 'rediss' : 'redis'}://${login}127.0.0.1:${port}`, port, caFile },
    };
  });
}
