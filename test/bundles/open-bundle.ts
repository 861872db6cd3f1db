import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import yauzl from 'yauzl';

/** Asks for a bundle, and polls until it is ready. */
export async function requestBundle(caller, jobId, body = {}, pollMs = 20) {
  let reply = await caller.post(`/v1/jobs/${jobId}/support-bundle`, body);
  while (reply.status === 202) {
    await delay(pollMs);
    reply = await caller.get(reply.headers.location);
  }
  if (reply.status !== 200) throw new Error(reply.text);
  return reply.body;
}

/** A bundle's bytes, and the text of each of its entries, in their order. */
export async function openBundle(caller, jobId, body) {
  const reply = await requestBundle(caller, jobId, body);
  const bytes = Buffer.from(await (await fetch(reply.url)).arrayBuffer());
  const texts = await unzip(bytes);
  return {
    reply,
    bytes,
    texts,
    names: Object.keys(texts),
    all: Object.values(texts).join('\n'),
    json: (name) => JSON.parse(texts[name]),
  };
}

export async function unzip(bytes) {
  const zip = await promisify(yauzl.fromBuffer)(bytes, { lazyEntries: true });
  const texts = {};
  await new Promise((resolve, reject) => {
    zip.on('entry', async (entry) => {
      const stream = await promisify(zip.openReadStream).call(zip, entry);
      texts[entry.fileName] = (await buffer(stream)).toString();
      zip.readEntry();
    });
    zip.on('end', resolve).on('error', reject).readEntry();
  });
  return texts;
}
