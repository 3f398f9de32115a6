import { expect, onTestFinished, test } from 'vitest';
import { createS3Client, parseS3Url } from '../../src/blobs/s3/client.ts';
import { systemClock } from '../../src/core/clock.ts';
import { newStore } from '../support/crawl.ts';
import { describeWith } from '../support/servers.ts';
import { page, startSite } from '../support/site.ts';

describeWith(['postgres', 's3'], 'a crawl on S3', (servers) => {
  test('takes its seeds from there, keeps many pages in an object, and verify finds what is amiss', async () => {
    const paths = Array.from({ length: 40 }, (_, i) => `/${i}`);
    const site = await startSite((path) => (paths.includes(path) ? page(path) : 404));
    const s3 = await createS3Client({});
    onTestFinished(() => s3.destroy());
    const { Bucket } = parseS3Url(servers.s3.url);
    await s3.putObject({ Bucket, Key: 'seeds.txt', Body: paths.map(site.url).join('\n') });
    const crawl = await newStore(servers.postgres.url).open({ blobs: `${servers.s3.url}/bodies` });

    await expect(crawl.seed([], { files: [`${servers.s3.url}/other.txt`] })).rejects.toThrow('There is no object');
    await crawl.seed([], { files: [`${servers.s3.url}/seeds.txt`] });
    await crawl.work();
    expect(await crawl.verify()).toMatchObject({ ok: true, checked: 40, unreferenced: 0 });

    const { Contents } = await s3.listObjectsV2({ Bucket, Prefix: 'bodies/' });
    expect(Contents.length).toBeLessThan(30);
    await s3.deleteObject({ Bucket, Key: Contents[0].Key });
    await s3.putObject({ Bucket, Key: 'bodies/stray.warc.gz', Body: 'x' });
    const { ok, problems, unreferencedFiles } = await crawl.verify();
    expect(ok).toBe(false);
    expect(problems[0]).toMatchObject({ problem: 'unreadable', message: expect.stringContaining(Contents[0].Key) });
    expect(unreferencedFiles).toMatchObject([{ name: 'stray.warc.gz' }]);
  });

  test('does not make an object for each page of one slow site', async () => {
    const site = await startSite((path) => (path === '/robots.txt' ? 404 : page(path)));
    const clock = {
      now: systemClock.now,
      monotonic: () => systemClock.monotonic() * 10,
      after: (ms, callback) => systemClock.after(ms / 10, callback),
    };
    const options = { blobs: `${servers.s3.url}/slow`, delay: '4s', timeout: '10m', clock };
    await newStore(servers.postgres.url).crawl(['/1', '/2', '/3', '/4'].map(site.url), options);

    const s3 = await createS3Client({});
    onTestFinished(() => s3.destroy());
    const { Contents } = await s3.listObjectsV2({ Bucket: parseS3Url(servers.s3.url).Bucket, Prefix: 'slow/' });
    expect(Contents.length).toBeLessThan(4);
  });
});
