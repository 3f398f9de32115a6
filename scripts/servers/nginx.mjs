import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { requireProgram } from './programs.mjs';
import { freePort, makeCertificate, startThrowaway, unprivilegedUser } from './throwaway.mjs';

const TEMPORARY_FOLDERS = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'];

/** nginx with TLS, HTTP/1.1 and HTTP/2. `directives` go in its `server` block. SIGHUP to its `pid` reloads it. */
export async function startNginx(directives) {
  const command = requireProgram('nginx');
  const user = await unprivilegedUser();
  // SIGKILL would leave its workers behind.
  return startThrowaway({ name: 'nginx', user, killSignal: 'TERM' }, async (directory) => {
    const port = await freePort();
    const { caFile, keyFile } = await makeCertificate(directory, user);
    const accessLog = join(directory, 'access.log');
    const config = `
      daemon off; pid nginx.pid; error_log stderr notice; events {}
      http {
        ${TEMPORARY_FOLDERS.map((name) => `${name}_temp_path ${name};`).join(' ')}
        types { text/html html; image/png png; }
        log_format brief '$server_protocol $pid $connection $request_uri';
        access_log ${accessLog} brief;
        server {
          listen 127.0.0.1:${port} ssl http2; ssl_protocols TLSv1.2 TLSv1.3;
          ssl_certificate ${caFile}; ssl_certificate_key ${keyFile};
          ${directives}
        }
      }`;
    writeFileSync(join(directory, 'nginx.conf'), config);
    return {
      command,
      args: ['-p', directory, '-c', 'nginx.conf', '-e', 'stderr'],
      isReady: ({ log }) => log().includes('start worker process '),
      details: { url: `https://127.0.0.1:${port}`, port, caFile, accessLog },
    };
  });
}
