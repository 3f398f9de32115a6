// Starts a browser that cannot reach any network. Requests that we intercept are answered before they get this far.
import { type Browser, chromium } from 'playwright-core';
import { residentKib } from '../../../core/child-process/watch-memory.ts';
import { sleep, systemClock } from '../../../core/clock.ts';

const MAX_HEAP_MB = 512;
/** For each of the browser's processes. Buffers and the document are not part of a page's heap. */
const MAX_PROCESS_MB = 1024;
const CHECK_MEMORY_EVERY_MS = process.platform === 'linux' ? 200 : 2000;
const LAUNCH_TIMEOUT_MS = 60_000;

/** Either of the first two closes the network by itself. The rest stop UDP, which needs no proxy. */
export const NO_NETWORK = [
  // This fails addresses as well as names, and so the proxy too.
  '--host-resolver-rules=MAP * ~NOTFOUND',
  '--proxy-server=http://no-network.invalid:1',
  '--proxy-bypass-list=<-loopback>',
  '--disable-quic',
  '--webrtc-ip-handling-policy=disable_non_proxied_udp',
  '--force-webrtc-ip-handling-policy=disable_non_proxied_udp',
];

/** Only the last `--disable-features` counts, so this repeats those of Playwright's that matter here. */
const DISABLED_FEATURES = [
  // These would use the network, or change a page's URL.
  'WebRtcHideLocalIpsWithMdns MediaRouter DialMediaRouteProvider OptimizationHints NetworkTimeServiceQuerying',
  'AutofillServerCommunication Translate PreconnectToSearch Prerender2 HttpsUpgrades HttpsFirstBalancedModeAutoEnable',
  // A frame in a process of its own would not be intercepted with its page, and so could load nothing.
  'IsolateSandboxedIframes OriginKeyedProcessesByDefault',
  // These only cost time.
  'PaintHolding LensOverlay AimEnabled AvoidUnnecessaryBeforeUnloadCheckSync DestroyProfileOnBrowserClose',
  'AvoidCorsURLLoaderRestartOnRedirect RenderDocument SpareRendererForSitePerProcess',
  'InitialWebUI WebUIReloadButton WebUIOmniboxPopup WebUIOmniboxAimPopup WebUIOmniboxFullPopup PreloadTopChromeWebUI',
].flatMap((names) => names.split(' '));

export function launchBrowser(executablePath: string): Promise<Browser> {
  return chromium.launch({
    executablePath,
    // Chromium does not start as root with its sandbox on.
    chromiumSandbox: process.getuid?.() !== 0,
    timeout: LAUNCH_TIMEOUT_MS,
    ignoreDefaultArgs: ['--disable-popup-blocking', '--disable-ipc-flooding-protection', '--enable-unsafe-swiftshader'],
    args: [
      ...NO_NETWORK,
      `--disable-features=${DISABLED_FEATURES.join(',')}`,
      `--js-flags=--max-old-space-size=${MAX_HEAP_MB}`,
      ...['--disable-gpu', '--disable-shared-workers', '--disable-sync', '--no-pings', '--deny-permission-prompts'],
    ],
  });
}

/** Kills any of the browser's processes that grows too large, until the browser is gone. Its pages then count as crashed. */
export async function limitMemory(browser: Browser): Promise<void> {
  const session = await browser.newBrowserCDPSession();
  while (browser.isConnected()) {
    const { processInfo } = await session.send('SystemInfo.getProcessInfo');
    for (const { id } of processInfo) {
      // A process may end at any moment.
      await residentKib(id)
        .then((kib) => kib > MAX_PROCESS_MB * 1024 && process.kill(id, 'SIGKILL'))
        .catch(() => {});
    }
    await sleep(systemClock, CHECK_MEMORY_EVERY_MS);
  }
}
